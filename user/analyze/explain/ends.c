/* Works out when a hang will end by itself: at the earliest deadline that kills one of its members or
 * makes one give up. */
#include "analyze/explain/finding_builder.h"
#include "analyze/waits/timers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

enum {
	DEEPEST_FAMILY = 64
};

struct ending {
	struct analysis *analysis;
	struct finding_builder *builder;
	nsec_t at;
	bool unknown;
};

static void note_deadline(struct ending *ending, nsec_t start, nsec_t length)
{
	if (!length)
		return;
	/* A deadline that is well past gives no end time: a service can extend its timeout, and systemd
	 * does not show that. */
	if (!start || start + length < ending->analysis->now - 5 * SECOND)
		ending->unknown = true;
	else if (!ending->at || start + length < ending->at)
		ending->at = start + length;
}

/* A timer whose handler runs while the process waits for a child is assumed to kill that child. */
static void note_timers(struct ending *ending, const struct node *node)
{
	const struct timers *timers = process_timers(ending->analysis, node->process);
	enum wait_kind kind = node->thread ? wait_indefinite_kind(&node->thread->wait) : WAIT_NONE;

	if (timers->kills_at)
		note_deadline(ending, timers->kills_at, 1);
	if (timers->handled_at && !timers->repeats && (kind == WAIT_CHILD || kind == WAIT_SIGNAL))
		note_deadline(ending, timers->handled_at, 1);
	ending->unknown |= timers->handled_at || timers->may_be_handled || timers->may_kill ||
	                   (node->thread && thread_timerfd_at(ending->analysis, node->process, node->thread));
}

static void note_thread(struct ending *ending, const struct node *node)
{
	const struct process *process = node->process;

	ending->unknown |=
		!ending->analysis->snapshot->has_bpf || !analysis_has_signals(ending->analysis, process);
	note_timers(ending, node);
	/* A command in the background may be a watchdog. */
	vec_foreach(edge, &node->edges)
		ending->unknown |= edge->is_weak && edge->to->process != process &&
		                   !edge->to->solved.stuck[LEVEL_SUSPECTED];
	/* A handler may jump out of the wait, or release the lock. */
	if (ending->builder->finding.kind == KIND_SELF_DEADLOCK &&
	    signals_caught_asynchronously(&process->signals))
		ending->unknown = true;
}

static bool involves(const struct finding_builder *builder, int pid)
{
	vec_foreach(node, &builder->core)
		if ((*node)->process && (*node)->process->pid == pid)
			return true;
	return false;
}

static void note_unit(struct ending *ending, const struct node *node, const struct unit *unit)
{
	const struct process *process = unit_awaited_process(ending->analysis, node->manager, unit);
	bool stopping = text_is(unit->active_state, "deactivating") &&
	                (text_ends(unit->name, ".service") || text_ends(unit->name, ".scope"));
	bool started =
		text_in(unit->sub_state, "running", "start-post") || text_is(unit->active_state, "reloading");

	/* Each command of the unit gets the full timeout, though the unit's state does not
	 * change between them. */
	if (process || stopping)
		note_deadline(
			ending,
			MAX(unit->state_changed, process ? analysis_started(ending->analysis, process) : 0),
			stopping ? unit->stop_timeout : unit->start_timeout);
	if (started && involves(ending->builder, unit->main_pid))
		note_deadline(ending, unit->watchdog_fed, unit->watchdog);
	if (text_is(unit->sub_state, "running"))
		note_deadline(ending, unit->active_entered, unit->runtime_limit);
}

static void note_job(struct ending *ending, const struct node *node, const struct unit *unit)
{
	const struct job *job = node->job;
	nsec_t began = text_is(job->type, "start") && unit->inactive_exited ? unit->inactive_exited
	                                                                    : unit->state_changed;

	note_deadline(ending,
	              job->installed
	                      ?: job->running ? began
	                                      : ending->builder->finding.since,
	              unit->job_timeout);
	if (job->running)
		note_deadline(ending, MAX(began, job->installed), unit->job_running_timeout);
	/* A start job also ends if the start job of a required unit fails. */
	for (size_t i = 0; !job->running && i < unit->requires.count; i++) {
		const struct job *required = manager_find_unit_job(node->manager, unit->requires.items[i]);

		ending->unknown |=
			required && text_is(required->type, "start") &&
			job_node(ending->analysis, node->manager, required)->solved.root != node->solved.root;
	}
}

static void note_node(struct ending *ending, const struct node *node)
{
	const struct unit *unit =
		node->unit ? analysis_unit(ending->analysis, node->manager, node->unit) : NULL;

	/* A leak may have no waiter yet, and still ends with its process. */
	if (node->type == NODE_THREAD || (node->rule.dead_end && node->cause->kind == KIND_FORK_LOCK_LEAK))
		note_thread(ending, node);
	ending->unknown |= (node->cause && node->cause->may_end) || (node->unit && !unit);
	if (node->cause && node->cause->ends_at)
		note_deadline(ending, node->cause->ends_at, 1);
	if (unit && (!node->job || !node->job->blockers.count))
		note_unit(ending, node, unit);
	if (unit && node->job)
		note_job(ending, node, unit);
}

static bool descends_from(struct analysis *analysis, const struct process *process,
                          const struct process *ancestor)
{
	for (int depth = 0; process && depth < DEEPEST_FAMILY; depth++) {
		if (process->parent == ancestor->pid)
			return true;
		process = analysis_process(analysis, process->parent);
	}
	return false;
}

/* A victim's deadline counts only if it kills the process that causes the hang: a timeout of that process's
 * own unit, or a `timeout` command among its ancestors. */
static void note_victim(struct ending *ending, const struct node *victim, const struct process *culprit)
{
	const struct unit *unit;

	if (victim->type == NODE_THREAD && victim->role == ROLE_AWAITS_SIGCHLD &&
	    descends_from(ending->analysis, culprit, victim->process) &&
	    analysis_has_signals(ending->analysis, victim->process))
		note_thread(ending, victim);
	if (!victim->job || !victim->job->running ||
	    !text_is(culprit->identity.user_unit ?: culprit->identity.unit, victim->unit))
		return;
	unit = analysis_unit(ending->analysis, victim->manager, victim->unit);
	if (unit)
		note_unit(ending, victim, unit);
}

/* A member of a cycle of jobs may run in a service that has no job. */
static void note_own_service(struct ending *ending, const struct process *member)
{
	const struct manager *manager = ending->builder->lead->manager;
	const char *name = manager->is_user ? member->identity.user_unit : member->identity.unit;
	const struct unit *unit = text_ends(name, ".service") && !manager_find_unit_job(manager, name)
	                                  ? analysis_unit(ending->analysis, manager, name)
	                                  : NULL;

	if (unit)
		note_unit(ending, &(struct node){.manager = manager}, unit);
}

static void note_culprit(struct ending *ending, const struct process *culprit)
{
	vec_foreach(victim, &ending->builder->victims)
		note_victim(ending, *victim, culprit);
	if (ending->builder->lead->job)
		note_own_service(ending, culprit);
}

void finding_work_out_end(struct analysis *analysis, struct finding_builder *builder)
{
	struct ending ending = {.analysis = analysis,
	                        .builder = builder,
	                        .unknown = builder->lacks_victims || builder->doubt};

	vec_foreach(node, &builder->core) {
		note_node(&ending, *node);
		if ((*node)->process &&
		    (*node == builder->lead || (builder->lead->job && (*node)->type == NODE_THREAD)))
			note_culprit(&ending, (*node)->process);
	}
	/* The core is only the shortest cycle. A timer that kills another member of the root may
	 * end the hang too. */
	vec_foreach(node, &builder->lead->solved.root->nodes)
		if ((*node)->type == NODE_THREAD && (*node)->process->signals.fact.state == FACT_KNOWN)
			ending.unknown |= process_timers(analysis, (*node)->process)->kills_at != 0;
	builder->finding.ends = ending.at ? ENDS_TIMEOUT : ending.unknown ? ENDS_UNKNOWN : ENDS_NEVER;
	builder->finding.ends_at = ending.at;
	if (!ending.at && !analysis->snapshot->has_bpf && !analysis->snapshot->is_core && ending.unknown)
		vec_push(analysis->arena, &builder->finding.notes,
		         "Without BPF, an alarm or a timer that would end it cannot be seen.");
}
