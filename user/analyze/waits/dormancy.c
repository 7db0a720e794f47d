#include "analyze/waits/dormancy.h"

#include "analyze/waits/timers.h"

static nsec_t earlier(nsec_t a, nsec_t b)
{
	return a && b ? MIN(a, b) : a ?: b;
}

/* When the thread will wake by itself; 0 if never. A timeout whose length we do not read is
 * taken as due now. */
static nsec_t thread_wakes_at(struct analysis *analysis, const struct process *process,
                              const struct thread *thread)
{
	if (thread->state == THREAD_RUNNING || thread->moved || thread->woke)
		return analysis->now;
	if (!wait_will_time_out(&thread->wait))
		return thread_timerfd_at(analysis, process, thread);
	if (!wait_is_measurable_sleep(&thread->wait) || !analysis_has_awaited(analysis, process, thread))
		return analysis->now;
	return thread->wait.deadline.length < ENDLESS_SLEEP ? analysis->now + thread->wait.deadline.length
	                                                    : 0;
}

/* Without BPF, a POSIX timer is taken to be armed. A handler for SIGALRM is not taken as a sign of an alarm,
 * since shells always have one. */
static nsec_t timers_wake_at(struct analysis *analysis, const struct process *process)
{
	const struct timers *timers;

	if (!analysis_has_revision(analysis, REVISION_RESCUERS) || !process_live_thread(process))
		return 0;
	if (!analysis->snapshot->has_bpf)
		return !analysis_has_signals(analysis, process) || process->signals.of_timers.count
		               ? analysis->now
		               : 0;
	timers = process_timers(analysis, process);
	return timers->may_kill || timers->may_be_handled ? analysis->now
	                                                  : earlier(timers->kills_at, timers->handled_at);
}

nsec_t process_wakes_at(struct analysis *analysis, const struct process *process)
{
	nsec_t at = 0;

	/* Once one thread is due to wake soon, the others need not be read. */
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD && !is_soon(analysis, at))
			at = earlier(at, thread_wakes_at(analysis, process, thread));
	return is_soon(analysis, at) ? at : earlier(at, timers_wake_at(analysis, process));
}

bool process_is_dormant(struct analysis *analysis, const struct process *process, nsec_t *since)
{
	if (is_soon(analysis, process_wakes_at(analysis, process)))
		return false;
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD)
			*since = MAX(*since, thread->since);
	return true;
}

bool family_is_dormant(struct analysis *analysis, process_vec *family, size_t from, nsec_t *since)
{
	for (size_t i = from; i < family->count; i++) {
		const struct process *process = family->items[i];

		vec_foreach(child, &analysis_consult(analysis, process)->children)
			if (*child != family->items[0])
				vec_push(analysis->arena, family, *child);
		if (!process_is_dormant(analysis, process, since))
			return false;
	}
	return true;
}
