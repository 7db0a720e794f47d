#include "analyze/holders.h"

#include "analyze/waits.h"

struct holders {
	struct table by_file;
	bool complete;
	bool has_unreadable;
};

static bool is_parked(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD &&
		    (!thread_is_followed(process, thread) || thread->wait.kind == WAIT_EVENTS ||
		     thread->wait.kind == WAIT_EPOLL ||
		     thread->since > analysis->now - analysis->snapshot->settle))
			return false;
	return true;
}

static struct holders *index_holders(struct analysis *analysis)
{
	struct holders *holders = arena_new(analysis->arena, struct holders);

	holders->complete = !analysis->snapshot->omits_unsearched;
	vec_foreach(process, &analysis->snapshot->processes) {
		holders->complete &= process_is_searched(process);
		holders->has_unreadable |= process->descriptors.fact == FACT_FAILED;
		if (!process->descriptors.fact && process_live_thread(process) &&
		    (analysis->relatives[process - analysis->snapshot->processes.items].in_job ||
		     is_parked(analysis, process)))
			analysis_has(analysis, FACT_UNASKED,
			             (struct need){NEED_DESCRIPTORS, .pid = process->pid});
		vec_foreach(held, &process->descriptors.held) {
			const uint64_t key[] = {held->device, held->inode};
			holding_vec *list = table_get(&holders->by_file, key, sizeof(key));

			if (!list) {
				list = arena_new(analysis->arena, holding_vec);
				table_set(analysis->arena, &holders->by_file, key, sizeof(key), list);
			}
			vec_push(analysis->arena, list, (struct holding){process, held});
		}
	}
	return holders;
}

holding_vec holders_find(struct analysis *analysis, struct node *node)
{
	const uint64_t key[] = {node->awaited->descriptor.device, node->awaited->descriptor.inode};
	const holding_vec *list;

	analysis->holders = analysis->holders ?: index_holders(analysis);
	list = table_get(&analysis->holders->by_file, key, sizeof(key));
	node->unsearched = !analysis->holders->complete;
	node->guessed |= !analysis->snapshot->sees_all_processes || analysis->holders->has_unreadable;
	if (!list)
		return (holding_vec){};
	vec_foreach(holding, list)
		analysis_relatives(analysis, holding->process);
	return *list;
}

static void ask(struct analysis *analysis, const struct process *process, uint64_t inode)
{
	analysis_has(analysis, process->descriptors.fact,
	             (struct need){NEED_DESCRIPTORS, process->pid, .which = inode});
}

/* Newcomers do not wait for their turn: after the second look, some other needs stay unmet for good. */
static bool is_mostly_searched(const struct snapshot *snapshot)
{
	size_t searched = 0;

	vec_foreach(process, &snapshot->processes)
		searched += process_is_searched(process);
	return 2 * searched > snapshot->processes.count;
}

/* One that cannot be read matters only where it stands in the way of a proof. */
static void note_unreadable(struct analysis *analysis)
{
	bool matters = false;

	vec_foreach(node, &analysis->nodes)
		matters |= ((*node)->type == PARTY_PIPE || (*node)->type == PARTY_FILE_LOCK) &&
		           (*node)->stuck[LEVEL_LOOSE];
	vec_foreach(process, &analysis->snapshot->processes)
		if (matters && process->descriptors.fact == FACT_FAILED)
			ask(analysis, process, 0);
}

void holders_finish_search(struct analysis *analysis)
{
	const need_vec *needs = &analysis->conclusion->needs;
	size_t other_needs = needs->count;
	struct table sought = {};
	uint64_t inode = 0;

	vec_foreach(node, &analysis->nodes)
		if ((*node)->unsearched && (*node)->stuck[LEVEL_HOPEFUL]) {
			inode = (*node)->awaited->descriptor.inode;
			table_set_number(analysis->arena, &sought, inode, *node);
		}
	note_unreadable(analysis);
	if (!inode || (other_needs && !is_mostly_searched(analysis->snapshot)))
		return;
	vec_foreach(process, &analysis->snapshot->processes)
		if (!process_is_searched(process) && table_get_number(&sought, process->shared_hint))
			ask(analysis, process, process->shared_hint);
	if (needs->count > other_needs)
		return;
	vec_foreach(process, &analysis->snapshot->processes)
		if (!process_is_searched(process))
			ask(analysis, process, inode);
}
