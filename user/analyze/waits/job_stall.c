/* A running job whose processes have all slept for --min-age, with nothing due to wake them. */
#include "analyze/graph/describe.h"
#include "analyze/waits/dormancy.h"
#include "analyze/waits/timers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

enum {
	MOST_SHOWN = 12
};

/* Whether a node that the job waits for may be making progress. Another running job counts, since it is
 * checked for a stall separately. So does a file lock with no known holder, since only blocked processes have
 * been searched for one. */
static bool may_be_at_work(struct analysis *analysis, const struct node *node, nsec_t *since)
{
	if (node->job)
		return node->job->running;
	if (node->type == NODE_FILE_LOCK)
		return node->rule.unsearched && !node->edges.count;
	return node->type == NODE_PROCESS && !process_is_dormant(analysis, node->process, since);
}

static bool queues_behind_work(struct analysis *analysis, const struct node *job, nsec_t *since)
{
	VEC(const struct node *) queue = {};
	struct table seen = {};

	vec_push(analysis->arena, &queue, job);
	for (size_t i = 0; i < queue.count; i++)
		vec_foreach(edge, &queue.items[i]->edges) {
			if (edge->to == job || edge->to->role == ROLE_CHILDREN ||
			    table_get_number(&seen, edge->to->solved.index))
				continue;
			if (may_be_at_work(analysis, edge->to, since))
				return true;
			table_set_number(analysis->arena, &seen, edge->to->solved.index, edge->to);
			vec_push(analysis->arena, &queue, edge->to);
		}
	return false;
}

static void describe_sleeper(struct analysis *analysis, struct node *job, const struct process *process)
{
	const struct thread *thread = process_live_thread(process);
	const struct awaited *awaited = NULL;
	const char *why;

	if (!thread)
		return;
	if (wait_has(&thread->wait, NAMES_FILES) && thread->wait.sleep == SLEEP_INTERRUPTIBLE &&
	    !wait_will_time_out(&thread->wait) && analysis_has_awaited(analysis, process, thread) &&
	    thread->awaited.count == 1)
		awaited = thread->awaited.items;
	why = thread->state == THREAD_STOPPED
	              ? "is stopped"
	              : arena_printf(analysis->arena, "sleeps in %s%s%s",
	                             wait_syscall_name(analysis->arena, &thread->wait),
	                             awaited ? ", on " : "",
	                             awaited ? awaited_name(analysis->arena, awaited) : "");
	vec_push(analysis->arena, &job->cause->links,
	         (struct link){describe_process(analysis, process),
	                       describe_thread(analysis, process, thread), .why = why});
}

/* A stop job also waits for processes that the unit's commands have left behind. */
static bool unit_is_dormant(struct analysis *analysis, const struct node *job, const struct unit *unit,
                            process_vec *family, nsec_t *since)
{
	const struct process *process = unit_awaited_process(analysis, job->manager, unit);
	size_t descendants;

	if (process)
		vec_push(analysis->arena, family, process);
	else if (!text_is(unit->active_state, "deactivating"))
		return text_ends(job->unit, ".device") && job->job->installed;
	if (!family_is_dormant(analysis, family, 0, since) || !analysis_is_old_enough(analysis, *since))
		return false;
	descendants = family->count;
	unit_add_other_processes(analysis, job->manager, unit, family);
	return family->count && family_is_dormant(analysis, family, descendants, since);
}

/* Records timers that may end the stall. All are over a day away, or the process would not be dormant. */
static void note_distant_timers(struct analysis *analysis, struct node *job, const process_vec *family)
{
	vec_foreach(member, family) {
		if (!analysis_has_revision(analysis, REVISION_RESCUERS))
			return;
		if (member == family->items)
			job->cause->ends_at = process_timers(analysis, *member)->kills_at;
		job->cause->may_end |= process_wakes_at(analysis, *member) || !analysis->snapshot->has_bpf;
	}
}

void job_stall(struct analysis *analysis, struct node *node)
{
	const struct unit *unit =
		node->job->moved ? NULL : analysis_unit(analysis, node->manager, node->unit);
	nsec_t since = unit ? MAX(unit->state_changed, node->job->installed) : 0;
	const struct process *process;
	process_vec family = {};

	if (!since || !unit_is_dormant(analysis, node, unit, &family, &since) ||
	    queues_behind_work(analysis, node, &since) || !analysis_is_old_enough(analysis, since))
		return;
	process = family.count ? family.items[0] : NULL;
	node->rule.dead_end = node->rule.guessed = true;
	analysis_make_cause(analysis, node, KIND_JOB_STALLED)->since = since;
	note_distant_timers(analysis, node, &family);
	vec_push(analysis->arena, &node->cause->links,
	         (struct link){describe_node(analysis, node),
	                       process ? describe_process(analysis, process) : describe_unit(node->unit),
	                       process ? arena_printf(analysis->arena, "is running, and waits for %s",
	                                              process_title(analysis, process))
	                               : "waits for a device that has not appeared",
	                       .guessed = !process});
	for (size_t i = 0; i < MIN(family.count, MOST_SHOWN); i++)
		describe_sleeper(analysis, node, family.items[i]);
}
