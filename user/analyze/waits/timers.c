#include "analyze/waits/timers.h"

#include <signal.h>

enum {
	UNKNOWN_SIGNAL = -1
};

struct timer_context {
	const struct process *process;
	nsec_t now;
	/* A thread is in sigwait(); we do not read its set, so any signal may be in it. */
	bool takes_by_sigwait;
	struct timers *timers;
};

static bool is_handled(const struct timer_context *context, int signal)
{
	const struct signals *signals = &context->process->signals;

	return context->takes_by_sigwait || (signal == UNKNOWN_SIGNAL ? signals_caught_asynchronously(signals)
	                                                              : signals_catch(signals, signal));
}

/* The first process of a PID namespace ignores whatever it does not catch. */
static bool is_fatal(const struct process *process, int signal)
{
	return process->ns_pid != 1 && signal != SIGCHLD && signal != SIGURG && signal != SIGWINCH &&
	       signal != SIGCONT;
}

static void add_timer(const struct timer_context *context, const struct timer *timer, int signal)
{
	const struct process *process = context->process;
	uint64_t bit = signal > 0 && signal <= 64 ? SIGNAL_BIT(signal) : 0;
	bool is_blocked = process->signals.blocked & bit;
	struct timers *timers = context->timers;
	nsec_t at = timer->at ?: context->now;
	nsec_t period = timer->interval ? MAX(timer->interval, at - context->now) : 0;

	if ((!timer->at && !timer->repeats) || !signal || process->signals.ignored & bit ||
	    (is_blocked && process_live_threads(process) == 1))
		return;
	if (is_handled(context, signal)) {
		timers->period = !timers->handled_at        ? period
		                 : period && timers->period ? MAX(period, timers->period)
		                                            : 0;
		timers->handled_at = MIN(timers->handled_at ?: at, at);
		timers->repeats |= timer->repeats;
	} else if (is_fatal(process, signal) && (is_blocked || !bit)) {
		timers->may_kill = true;
	} else if (is_fatal(process, signal)) {
		timers->kills_at = MIN(timers->kills_at ?: at, at);
	}
}

static int signal_of(const struct signals *signals, const struct timer *timer)
{
	vec_foreach(listed, &signals->of_timers)
		if (listed->id == timer->id)
			return listed->signal;
	return UNKNOWN_SIGNAL;
}

/* /proc lists POSIX timers without their times, and does not show an alarm at all. */
static void add_unread_timers(const struct timer_context *context, bool has_bpf)
{
	const struct signals *signals = &context->process->signals;

	context->timers->may_be_handled = !has_bpf && signals_catch(signals, SIGALRM);
	vec_foreach(listed, &signals->of_timers) {
		context->timers->may_be_handled |= listed->signal && is_handled(context, listed->signal);
		context->timers->may_kill |= listed->signal && !is_handled(context, listed->signal);
	}
}

const struct timers *process_timers(struct analysis *analysis, const struct process *process)
{
	struct process_info *info = analysis_consult(analysis, process);
	struct timer_context context = {process, .now = analysis->now};
	bool has_bpf = analysis->snapshot->has_bpf;

	if (info->timers)
		return info->timers;
	context.timers = info->timers = arena_new(analysis->arena, struct timers);
	if (process_has_timers(process) && !analysis_has_signals(analysis, process)) {
		context.timers->may_be_handled = true;
		return context.timers;
	}
	vec_foreach(thread, &process->threads)
		context.takes_by_sigwait |= thread->wait.call == SYSCALL_rt_sigtimedwait;
	add_timer(&context, &process->alarm, SIGALRM);
	vec_foreach(timer, &process->timers)
		add_timer(&context, timer, signal_of(&process->signals, timer));
	if ((!has_bpf && analysis_has_revision(analysis, REVISION_RESCUERS)) || process->has_unread_timers)
		add_unread_timers(&context, has_bpf);
	return context.timers;
}

nsec_t thread_timerfd_at(struct analysis *analysis, const struct process *process,
                         const struct thread *thread)
{
	enum wait_kind kind = wait_indefinite_kind(&thread->wait);
	bool may_have_one;

	if (!analysis_has_revision(analysis, REVISION_RESCUERS) ||
	    (kind != WAIT_READ && !(wait_kinds[kind].traits & POLLS)) ||
	    (kind != WAIT_EVENTS && !analysis_has_awaited(analysis, process, thread)))
		return 0;
	/* `awaited` is empty if the thread polls too many descriptors. */
	may_have_one = !thread->awaited.count;
	vec_foreach(awaited, &thread->awaited)
		may_have_one |= awaited->descriptor.kind == DESCRIPTOR_OTHER;
	return may_have_one && analysis_has(analysis, process->descriptors.fact,
	                                    (struct need){NEED_DESCRIPTORS, .pid = process->pid})
	               ? process->descriptors.timerfd_at
	               : 0;
}
