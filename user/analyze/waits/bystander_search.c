/* The search for holders (holder_search.c) begins with processes whose threads are all blocked. This adds
 * those with bystanders. They keep running, so their descriptors would have to be read again at every scan.
 * To spare that, a process is listed once after its thread has blocked, and later only rechecked, and only if
 * it had something that another process waits for. */
#include "analyze/waits/bystanders.h"
#include "analyze/waits/holders.h"
#include "analyze/waits/waits.h"

enum {
	MOST_ANCESTORS = 16
};

struct search {
	struct analysis *analysis;
	struct table waiters; /* from an inode whose holder is sought to the process that waits for it */
	struct table asked;
	bool has_backlog;
};

/* When the last thread blocked that could put the process into an abnormal cycle; or 0. */
static nsec_t blocked_at(const struct search *search, const struct process *process)
{
	nsec_t at = 0;

	vec_foreach(thread, &process->threads)
		if ((search->has_backlog || thread->tid == process->pid) &&
		    thread_may_be_in_cycle(search->analysis, process, thread))
			at = MAX(at, thread->since);
	return at;
}

static bool had_what_is_sought(const struct search *search, const struct process *process)
{
	vec_foreach(known, &process->known_descriptors) {
		const struct process *waiter = table_get_number(&search->waiters, known->inode);

		if (waiter && (waiter != process || search->has_backlog))
			return true;
	}
	return false;
}

/* Returns whether the process is new to the search, and may be in a cycle. */
static bool consider(struct search *search, const struct process *process)
{
	struct analysis *analysis = search->analysis;
	nsec_t at;

	if (!process || table_get_number(&search->asked, process->pid))
		return false;
	table_set_number(analysis->arena, &search->asked, process->pid, search);
	at = blocked_at(search, process);
	if (!at || process_live_threads(process) < 2 || process_is_searched(process))
		return at;
	if (process->listed_at <= at)
		analysis_need(analysis, (struct need){NEED_DESCRIPTORS, .pid = process->pid});
	else if (!process->descriptors.recheck_fact.state && had_what_is_sought(search, process))
		analysis_need(analysis, (struct need){NEED_KNOWN_DESCRIPTORS, .pid = process->pid});
	return true;
}

static bool lacks_holder(const struct analysis *analysis, const struct node *node)
{
	return node->rule.unsearched && node->solved.stuck[LEVEL_WORST] &&
	       node_has_lasting_waiter(analysis, node);
}

static void note_sought(struct search *search, const struct node *node)
{
	table_set_number(search->analysis->arena, &search->waiters, holders_sought_inode(node),
	                 (void *)node->solved.waiters.items[0]->process);
	search->has_backlog |= node_is_backlog(node);
}

void bystanders_seek_holders(struct analysis *analysis)
{
	struct search search = {.analysis = analysis};

	vec_foreach(node, &analysis->nodes)
		if (lacks_holder(analysis, *node))
			note_sought(&search, *node);
	vec_foreach(item, &analysis->nodes) {
		const struct node *node = *item;
		const struct process *process = node->process;

		if (!search.waiters.count || node->type != NODE_THREAD || !node->solved.stuck[LEVEL_WORST] ||
		    node->solved.stuck[LEVEL_SUSPECTED])
			continue;
		consider(&search, process);
		/* A parent may be out of scope, or wait for a child that has bystanders of its own. */
		for (int i = 0; i < MOST_ANCESTORS; i++) {
			process = snapshot_find_process(analysis->snapshot, process->parent);
			if (!consider(&search, process))
				break;
		}
	}
}
