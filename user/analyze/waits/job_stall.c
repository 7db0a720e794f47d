#include "analyze/waits/job_stall.h"

#include "analyze/graph/describe.h"
#include "analyze/waits/dormancy.h"
#include "analyze/waits/job_loop.h"
#include "analyze/waits/stop_signal.h"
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

static bool queues_behind_work(struct analysis *analysis, const struct node *job, const process_vec *family,
                               nsec_t *since)
{
	VEC(const struct node *) queue = {};
	struct table seen = {}, own = {};

	vec_foreach(member, family)
		table_set_number(analysis->arena, &own, (*member)->pid, &own);
	vec_push(analysis->arena, &queue, job);
	for (size_t i = 0; i < queue.count; i++)
		vec_foreach(edge, &queue.items[i]->edges) {
			if (edge->to == job || edge->to->role == ROLE_CHILDREN ||
			    table_get_number(&seen, edge->to->solved.index))
				continue;
			if (!(edge->to->type == NODE_PROCESS &&
			      table_get_number(&own, edge->to->process->pid)) &&
			    may_be_at_work(analysis, edge->to, since))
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

/* When any of them last ran. */
static nsec_t family_last_ran(const struct analysis *analysis, const process_vec *family)
{
	nsec_t ran = 0;

	vec_foreach(member, family)
		vec_foreach(thread, &(*member)->threads)
			if (thread->state != THREAD_DEAD)
				ran = MAX(ran, thread->state == THREAD_RUNNING || thread->moved
				                       ? analysis->now
				                       : thread->since);
	return ran;
}

/* The signal has been sent, so a sleep that began before it is no reason to wait. */
static bool stop_has_stalled(struct analysis *analysis, const struct node *node, const struct unit *unit,
                             struct job_stall *stall, nsec_t *since)
{
	nsec_t ran;

	if (!job_is_worth_measuring(analysis, *since))
		return false;
	stall->family = unit_processes(analysis, node->manager, unit);
	if (!stall->family.count || stop_is_under_way(analysis, unit, stall->signal, &stall->family))
		return false;
	ran = family_last_ran(analysis, &stall->family);
	if (!analysis_is_old_enough(analysis, MAX(ran, *since)))
		return job_only_loops(analysis, node, ran, stall, since);
	*since = MAX(*since, ran);
	return true;
}

static bool has_timeout(const struct unit *unit)
{
	const nsec_t timeouts[] = {unit->start_timeout, unit->job_timeout, unit->job_running_timeout};

	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++)
		if (timeouts[i] && timeouts[i] <= DAY)
			return true;
	return false;
}

/* A start that polls under a timeout will fail by itself, and say so. A stop holds up a shutdown meanwhile.
 */
static bool job_has_stalled(struct analysis *analysis, const struct node *node, const struct unit *unit,
                            struct job_stall *stall, nsec_t *since)
{
	nsec_t began = *since, ignored = 0;
	bool is_dormant = true;

	if (stall->signal)
		return stop_has_stalled(analysis, node, unit, stall, since);
	if (unit_is_dormant(analysis, node, unit, &stall->family, since))
		return true;
	if (!analysis_has_revision(analysis, REVISION_UNITS) || !job_is_worth_measuring(analysis, began) ||
	    !unit_awaited_process(analysis, node->manager, unit) ||
	    (has_timeout(unit) && !text_is(unit->active_state, "deactivating")))
		return false;
	stall->family = unit_processes(analysis, node->manager, unit);
	vec_foreach(member, &stall->family)
		is_dormant = is_dormant && process_is_dormant(analysis, *member, &ignored);
	*since = began;
	return !is_dormant &&
	       job_only_loops(analysis, node, family_last_ran(analysis, &stall->family), stall, since);
}

static void describe_awaited(struct analysis *analysis, struct node *job, const struct unit *unit,
                             const struct process *process)
{
	const struct job_stall *stall = job->cause->job_stall;
	const char *clause =
		stall->signal ? stop_signal_reaction(analysis, unit, stall->signal, process).phrase : NULL;

	vec_push(analysis->arena, &job->cause->links,
	         (struct link){describe_node(analysis, job), describe_process(analysis, process),
	                       arena_printf(analysis->arena, "is running, and waits for %s%s%s",
	                                    process_title(analysis, process), clause ? ", which " : "",
	                                    clause ?: ""),
	                       .guessed = false});
}

static void describe_stall(struct analysis *analysis, struct node *node, const struct unit *unit)
{
	const struct job_stall *stall = node->cause->job_stall;

	describe_awaited(analysis, node, unit, stall->family.items[0]);
	for (size_t i = 1; stall->signal && i < MIN(stall->family.count, MOST_SHOWN); i++)
		if (stop_signal_reaction(analysis, unit, stall->signal, stall->family.items[i]).got_it)
			describe_awaited(analysis, node, unit, stall->family.items[i]);
	for (size_t i = 0; !stall->loop && i < MIN(stall->family.count, MOST_SHOWN); i++)
		describe_sleeper(analysis, node, stall->family.items[i]);
}

void job_stall(struct analysis *analysis, struct node *node)
{
	const struct unit *unit =
		node->job->moved ? NULL : analysis_unit(analysis, node->manager, node->unit);
	nsec_t since = unit ? MAX(unit->state_changed, node->job->installed) : 0;
	struct job_stall stall = {.signal = unit ? stop_signal_sent(unit, node->job) : 0};

	if (!since || !job_has_stalled(analysis, node, unit, &stall, &since) ||
	    queues_behind_work(analysis, node, &stall.family, &since))
		return;
	stall.judged_since = stall.judged_since ?: since;
	if (!analysis_is_old_enough(analysis, stall.judged_since))
		return;
	node->rule.dead_end = node->rule.guessed = true;
	analysis_make_cause(analysis, node, KIND_JOB_STALLED)->since = since;
	if (!stall.family.count) {
		vec_push(analysis->arena, &node->cause->links,
		         (struct link){describe_node(analysis, node), describe_unit(node->unit),
		                       "waits for a device that has not appeared", .guessed = true});
		return;
	}
	stall.culprit = stall.signal ? stop_signal_culprit(analysis, unit, stall.signal, &stall.family) : stall.culprit ?: stall.family.items[0];
	node->cause->job_stall = arena_copy(analysis->arena, &stall, sizeof(stall));
	/* Each round of a loop wakes it, and none ends it. */
	if (!stall.loop && !stall.signal)
		note_distant_timers(analysis, node, &stall.family);
	node->cause->may_end |= stall.loop != NULL;
	describe_stall(analysis, node, unit);
}
