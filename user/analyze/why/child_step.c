/* Waits for a child, or for a signal, which may be a child's. */
#include <signal.h>

#include "analyze/waits/waits.h"
#include "analyze/why/kinship.h"
#include "analyze/why/step.h"

/* A parent is as idle or as sleepy as its child. */
static void join_child(struct inquiry *inquiry, struct trail *trail, const char *format,
                       const struct trail *child)
{
	trail_join(inquiry, trail, format, child);
	/* A script's loop shows only in the shell, which starts one short command after another. */
	trail->is_worth_observing = !child->is_open && !child->next && child->is_worth_observing &&
	                            process_is_shell(trail->process);
	if (trail->end.type == CAUSE_WORK) {
		trail->state = STATE_IDLE;
		trail->goal = "a child that is idle";
	} else if (trail->end.type == CAUSE_TIMER) {
		trail->state = STATE_SLEEPING;
		trail->goal = "a child that sleeps";
	} else if (trail->weight == WEIGHT_UNREAPED) {
		trail->weight = WEIGHT_ABANDONED;
	}
}

/* kill(pid, 0) asks about any process, and succeeds for as long as that is a zombie. */
static bool stranger_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *process =
		trail->attempt && !trail->process->namespace_depth
			? analysis_process(inquiry->analysis, trail->thread->wait.child)
			: NULL;
	const struct trail *next = process ? trail_of_process(inquiry, process, NULL) : NULL;

	if (next)
		join_child(inquiry, trail, "waits for the end of %s", next);
	return next;
}

void child_step(struct inquiry *inquiry, struct trail *trail)
{
	struct node node = {NODE_THREAD, .process = trail->process, .thread = trail->thread};
	const struct trail *best = NULL;
	const char *format = NULL;

	if (stranger_step(inquiry, trail))
		return;
	foreground_wait(inquiry->analysis, &node);
	vec_foreach(edge, &node.edges) {
		const struct trail *next = edge->is_weak || !process_live_thread(edge->to->process)
		                                   ? NULL
		                                   : trail_of_process(inquiry, edge->to->process, NULL);

		if (next && trail_outweighs(next, best)) {
			best = next;
			format = edge->why;
		}
	}
	if (best)
		join_child(inquiry, trail, format, best);
	else if (trail->attempt)
		trail_idle(inquiry, trail, "a child");
	else
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_QUIET,
		          "a child that has just ended, or that cannot be seen");
}

void signal_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *process = trail->process;
	const struct trail *best = NULL;

	if (trail->thread->tid == process->pid)
		vec_foreach(child, &analysis_consult(inquiry->analysis, process)->children) {
			const struct trail *next =
				process_live_thread(*child) ? trail_of_process(inquiry, *child, NULL) : NULL;

			if (next && trail_outweighs(next, best))
				best = next;
		}
	/* A process that does not catch SIGCHLD sleeps on through its children's exits. */
	if (!best || best->state == STATE_IDLE ||
	    (trail->thread->wait.call != SYSCALL_rt_sigtimedwait &&
	     !(analysis_has_signals(inquiry->analysis, process) &&
	       signals_catch(&process->signals, SIGCHLD)))) {
		trail_idle(inquiry, trail, "a signal");
		return;
	}
	join_child(inquiry, trail, "waits for a signal, probably from its child, %s", best);
	trail->hops.items->guessed = true;
}
