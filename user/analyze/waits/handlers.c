#include "analyze/waits/handlers.h"

#include <signal.h>

#include "analyze/waits/timers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

/* A handler that runs this often has had many chances to jump out of a lock's wait, so it is
 * not expected to. */
#define LONGEST_FUTILE_PERIOD SECOND
/* A child that sleeps for longer than this is idle, and not about to exit. */
#define LONGEST_DUE_SLEEP (30 * MINUTE)

static void doubt(struct analysis *analysis, struct node *node, const struct process *process,
                  const char *why)
{
	node->rule.guessed = true;
	if (!node->rule.doubt)
		node->rule.doubt =
			arena_printf(analysis->arena, "pid %d (%s) %s, and its handler could end this.",
		                     process->pid, process->name, why);
}

static bool knows_signals(struct analysis *analysis, struct node *node, const struct process *process)
{
	node->rule.guessed |= process->signals.fact.state != FACT_KNOWN &&
	                      analysis_has_revision(analysis, REVISION_RESCUERS);
	return process->signals.fact.state == FACT_KNOWN;
}

static const char *timer_phrase(const struct timers *timers)
{
	return timers->handled_at ? "has a timer running" : "may have a timer running";
}

static bool waits_for_a_child(const struct process *process)
{
	const struct thread *thread = process_live_thread(process);

	return thread && wait_is_indefinite(&thread->wait) &&
	       (thread->wait.kind == WAIT_CHILD || thread->wait.kind == WAIT_SIGNAL);
}

/* A timer that kills does not stop the hang from being reported; it only sets the finding's `ends`. That is
 * what `timeout` does, and probably what a job's script intends when it sets an alarm around a command. */
static void weigh_timers(struct analysis *analysis, struct node *node, const struct process *process)
{
	const struct timers *timers = process_timers(analysis, process);

	if ((!timers->handled_at && !timers->may_be_handled) || text_is(process->name, "timeout"))
		return;
	if (!timers->handled_at || timers_repeat_within(timers, LONGEST_TICK_INTERVAL) ||
	    (!timers->repeats && waits_for_a_child(process) && analysis_consult(analysis, process)->in_job)) {
		doubt(analysis, node, process, timer_phrase(timers));
	} else {
		node_can_move(node, MOVE_TIMER_HANDLER);
		node->rule.is_loose = false;
	}
}

const char *handlers_ordinary_input(struct analysis *analysis, const struct process *process)
{
	/* Requests to terminate do not count. SIGPIPE comes only from the process's own writes, and
	 * weigh_children() handles SIGCHLD. */
	const uint64_t others = SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGQUIT) |
	                        SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGCHLD);
	int signal = __builtin_ffsll((long long)(signals_caught_asynchronously(&process->signals) & ~others));

	if (!signal)
		return NULL;
	return arena_printf(analysis->arena, "pid %d (%s) catches SIG%s, and its handler could end this.",
	                    process->pid, process->name,
	                    sigabbrev_np(signal) ?: arena_printf(analysis->arena, "RTMIN+%d", signal - 34));
}

/* Whether a child may be about to exit: it has been asleep since its parent blocked, and will wake soon. A
 * child that has woken since then without exiting is unrelated to the wait. */
static bool has_child_due(struct analysis *analysis, const struct process *process)
{
	struct process_info *info = analysis_consult(analysis, process);
	nsec_t blocked;

	if (info->child_is_judged)
		return info->has_child_due;
	info->child_is_judged = true;
	blocked = process_last_ran(process) + SECOND;
	vec_foreach(child, &info->children) {
		const struct thread *thread = process_live_thread(*child);

		if (thread && wait_is_measurable_sleep(&thread->wait) && thread->since < blocked &&
		    analysis_has_awaited(analysis, analysis_process(analysis, (*child)->pid), thread))
			info->has_child_due |= thread->wait.deadline.length < LONGEST_DUE_SLEEP;
	}
	return info->has_child_due;
}

static void weigh_children(struct analysis *analysis, struct node *node, const struct process *process)
{
	if (!signals_catch(&process->signals, SIGCHLD) || node->rule.needs_all ||
	    !analysis_has_revision(analysis, REVISION_RESCUERS))
		return;
	if (!analysis_consult(analysis, process)->in_job && has_child_due(analysis, process))
		node_can_move(node, MOVE_CHILD_DUE);
	else
		family_weak_edge(analysis, node, process);
}

void handlers_may_free(struct analysis *analysis, struct node *node, const struct process *process)
{
	const char *input;

	weigh_timers(analysis, node, process);
	if (!knows_signals(analysis, node, process))
		return;
	/* A daemon expects signals from outside. A job's command does not. */
	input = analysis_consult(analysis, process)->in_job ? NULL
	                                                    : handlers_ordinary_input(analysis, process);
	node->rule.guessed |= input != NULL;
	node->rule.doubt = node->rule.doubt ?: input;
	weigh_children(analysis, node, process);
}

/* A handler must not touch a mutex, but it may jump out of the wait or exit, as a watchdog does. */
void handlers_may_give_up(struct analysis *analysis, struct node *thread)
{
	const struct timers *timers = process_timers(analysis, thread->process);

	/* Without BPF, only the process's signal handlers show whether it may have a timer, so the wait is a
	 * guess until they are read. A core shows neither, and all its findings are `suspected` anyway. */
	if (!analysis->snapshot->has_bpf && !analysis->snapshot->is_core)
		knows_signals(analysis, thread, thread->process);
	if (timers->may_be_handled ||
	    (timers->handled_at && !timers_repeat_within(timers, LONGEST_FUTILE_PERIOD)))
		doubt(analysis, thread, thread->process, timer_phrase(timers));
}

void handlers_finish_search(struct analysis *analysis)
{
	struct table asked = {};

	vec_foreach(node, &analysis->nodes) {
		const struct process *process = (*node)->process;

		if (!(*node)->solved.stuck[LEVEL_LOOSE] || !process ||
		    table_get_number(&asked, process->pid) ||
		    !analysis_has_revision(analysis, REVISION_RESCUERS))
			continue;
		table_set_number(analysis->arena, &asked, process->pid, *node);
		analysis_has_signals(analysis, process);
	}
}
