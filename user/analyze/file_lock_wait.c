/* A wait for a file lock lasts while the locks that conflict with it are held. Each is shared by every
 * process with that open file, and any of them could release it. */
#include "analyze/holders.h"
#include "analyze/waits.h"

static bool conflicts(const struct node *node, const struct holding *holding)
{
	const struct file_lock *wanted = &node->awaited->descriptor.lock, *held = &holding->descriptor->lock;

	if (holding->descriptor->kind != DESCRIPTOR_FILE || wanted->whole_file != held->whole_file ||
	    (wanted->per_process && held->per_process && holding->process == node->process))
		return false;
	return (wanted->exclusive || held->exclusive) && wanted->start <= held->last &&
	       held->start <= wanted->last;
}

static void expand_file_lock(struct analysis *analysis, struct node *node)
{
	holding_vec holdings = holders_find(analysis, node);
	const struct process *last = NULL;

	vec_foreach(holding, &holdings) {
		node->can_move |= holding->process->descriptors.hides_some;
		if (holding->process == last || !conflicts(node, holding))
			continue;
		last = holding->process;
		analysis_edge(analysis, node, process_node(analysis, last), "is held by %s");
	}
}

void file_lock_wait(struct analysis *analysis, struct node *node)
{
	const struct descriptor *file;
	const struct awaited *awaited;
	const struct process *owner;
	uint64_t terms[5];

	if (!analysis_has_awaited(analysis, node->process, node->thread) || !node->thread->awaited.count)
		return;
	awaited = node->thread->awaited.items;
	file = &awaited->descriptor;
	owner = file->lock.per_process ? node->process : NULL;
	memcpy(terms,
	       (uint64_t[]){file->lock.whole_file, file->lock.exclusive, file->lock.start, file->lock.last,
	                    owner ? owner->pid : 0},
	       sizeof(terms));
	analysis_edge(
		analysis, node,
		analysis_node(analysis,
	                      (uint64_t[3]){file->device, file->inode, hash_bytes(terms, sizeof(terms))},
	                      &(struct node){.type = PARTY_FILE_LOCK, .process = owner, .awaited = awaited},
	                      expand_file_lock),
		"waits for %s");
}
