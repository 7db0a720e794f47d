/* The parent of a vfork sleeps in D state until the child calls exec or exits. Here the child is found from
 * the system call alone. */
#include <signal.h>

#include "analyze/why/step.h"
#include "base/text.h"

static const struct process *awaited_child(struct analysis *analysis, const struct trail *trail)
{
	enum syscall_id call = trail->thread->wait.call;
	const struct process *youngest = NULL;

	if (call != SYSCALL_vfork && call != SYSCALL_clone && call != SYSCALL_clone3)
		return NULL;
	vec_foreach(child, &analysis_consult(analysis, trail->process)->children)
		if ((*child)->forked && process_live_thread(*child) &&
		    (!youngest || (*child)->start >= youngest->start))
			youngest = *child;
	return youngest;
}

bool vfork_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *child = awaited_child(inquiry->analysis, trail);

	if (child)
		trail_join(inquiry, trail, kernel_wait_phrases[KERNEL_WAIT_VFORK],
		           trail_of_process(inquiry, child, NULL));
	return child;
}

bool process_is_stopped_by_signal(struct analysis *analysis, const struct process *process)
{
	const struct thread *first = process_live_thread(process);

	vec_foreach(thread, &process->threads)
		if (thread->state == THREAD_STOPPED)
			return !thread->tracer && thread->wait.sleep != SLEEP_FROZEN;
	return first && first->wait.sleep == SLEEP_UNINTERRUPTIBLE &&
	       analysis_has_revision(analysis, REVISION_KERNEL) && analysis_has_signals(analysis, process) &&
	       process->signals.pending & SIGNAL_BIT(SIGSTOP);
}

static bool share_cgroup(struct analysis *analysis, const struct process *a, const struct process *b)
{
	return analysis_has_identity(analysis, a) && analysis_has_identity(analysis, b) &&
	       text_is(b->identity.cgroup, a->identity.cgroup);
}

void vfork_adopt_stop(struct inquiry *inquiry, struct trail *trail)
{
	struct analysis *analysis = inquiry->analysis;
	const struct process *child = trail->thread->wait.sleep == SLEEP_UNINTERRUPTIBLE &&
	                                              analysis_has_revision(analysis, REVISION_KERNEL)
	                                      ? awaited_child(analysis, trail)
	                                      : NULL;
	const struct thread *stopped = child ? process_live_thread(child) : NULL;
	struct thread *copy;

	if (!stopped || stopped->state != THREAD_STOPPED ||
	    !(stopped->wait.sleep == SLEEP_FROZEN ? share_cgroup(analysis, trail->process, child)
	                                          : process_is_stopped_by_signal(analysis, trail->process)))
		return;
	copy = arena_copy(inquiry->arena, trail->thread, sizeof(*copy));
	copy->state = THREAD_STOPPED;
	if (stopped->wait.sleep == SLEEP_FROZEN)
		copy->wait.sleep = SLEEP_FROZEN;
	copy->since = trail->since = MAX(copy->since, stopped->since);
	trail->thread = copy;
}
