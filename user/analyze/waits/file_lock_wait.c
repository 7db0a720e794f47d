/* A wait for a file lock lasts while the locks that conflict with it are held. Each such lock is shared by
 * every process with that open file, and any of them could release it. */
#include "analyze/waits/file_lock_wait.h"

#include "analyze/graph/describe.h"
#include "analyze/waits/waits.h"

/* The waiter's descriptor, with the kernel's counts; or NULL. */
static const struct descriptor *own_descriptor(const struct node *node)
{
	vec_foreach(held, &node->process->descriptors.held)
		if (held->fd == node->awaited->descriptor.fd &&
		    node->process->descriptors.counts_fact.state == FACT_KNOWN)
			return held;
	return NULL;
}

/* A lock belongs to a process or to an open file description, and never blocks its own owner. */
static bool is_own_lock(const struct node *node, const struct holding *holding)
{
	const struct descriptor *wanted = &node->awaited->descriptor, *held = holding->descriptor, *own;

	if (wanted->lock.per_process || held->lock.per_process)
		return wanted->lock.per_process && held->lock.per_process &&
		       holding->process == node->process;
	if (!node->awaited->holds_lock)
		return false;
	own = own_descriptor(node);
	return (holding->process == node->process && held->fd == wanted->fd) ||
	       (own && holding->process->descriptors.counts_fact.state == FACT_KNOWN &&
	        held->description == own->description);
}

bool file_lock_conflicts(const struct node *node, const struct holding *holding)
{
	const struct file_lock *wanted = &node->awaited->descriptor.lock, *held = &holding->descriptor->lock;

	return holding->descriptor->kind == DESCRIPTOR_FILE && wanted->whole_file == held->whole_file &&
	       (wanted->exclusive || held->exclusive) && wanted->start <= held->last &&
	       held->start <= wanted->last && !is_own_lock(node, holding);
}

static void expand_file_lock(struct analysis *analysis, struct node *node)
{
	holding_vec holdings = holders_find(analysis, node, file_lock_conflicts);

	/* Without the kernel's reference counts, an apparent holder may just share the waiter's own open
	 * file description. */
	if (node->awaited->holds_lock && holdings.count)
		node->rule.guessed |= !holders_are_counted(analysis, node->process);
	node->rule.guessed |= node->awaited->descriptor.lock.range_is_guessed;
	holders_add_edges(analysis, node, &holdings, "is held by %s");
}

void file_lock_wait(struct analysis *analysis, struct node *node)
{
	const struct descriptor *file;
	const struct awaited *awaited;
	const struct process *owner;
	uint64_t terms[6];

	if (!analysis_has_awaited(analysis, node->process, node->thread) || !node->thread->awaited.count)
		return;
	awaited = node->thread->awaited.items;
	file = &awaited->descriptor;
	owner = file->lock.per_process || awaited->holds_lock ? node->process : NULL;
	memcpy(terms,
	       (uint64_t[]){file->lock.whole_file, file->lock.exclusive, file->lock.start, file->lock.last,
	                    owner ? owner->pid : 0, awaited->holds_lock ? file->fd + 1 : 0},
	       sizeof(terms));
	analysis_edge(
		analysis, node,
		analysis_node(analysis,
	                      (uint64_t[3]){file->device, file->inode, hash_bytes(terms, sizeof(terms))},
	                      &(struct node){.type = NODE_FILE_LOCK, .process = owner, .awaited = awaited},
	                      expand_file_lock),
		"waits for %s");
}

struct chain_node describe_file_lock_node(struct analysis *analysis, const struct node *node)
{
	return (struct chain_node){NODE_FILE_LOCK,
	                           .name = arena_printf(analysis->arena, "the lock on %s",
	                                                awaited_name(analysis->arena, node->awaited))};
}
