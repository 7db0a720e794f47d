#include "analyze/waits/stop_signal.h"

#include <signal.h>

#include "analyze/waits/dormancy.h"
#include "analyze/waits/timers.h"
#include "base/duration.h"
#include "base/text.h"

/* A handler may do this much before it begins its delay. */
#define PROMPT_ANSWER (10 * SECOND)
/* A process's start time is known only to a tick of the clock, and a shell forks at once in its handler. */
#define START_TIME_ERROR (10 * MSEC)
/* A shorter sleep is a round of a loop. */
#define SHORTEST_DELAY (5 * SECOND)

int stop_signal_sent(const struct unit *unit, const struct job *job)
{
	int signal = job && text_is(job->type, "restart") && unit->restart_kill_signal
	                     ? unit->restart_kill_signal
	                     : unit->kill_signal;

	return text_ends(unit->sub_state, "-sigterm") && signal > 0 && signal <= 64 ? signal : 0;
}

static bool was_sent_to(const struct analysis *analysis, const struct unit *unit,
                        const struct process *process)
{
	if (process->pid == unit->main_pid || process->pid == unit->control_pid)
		return true;
	return text_is(unit->kill_mode, "control-group") &&
	       analysis_started(analysis, process) + START_TIME_ERROR < unit->state_changed;
}

struct stop_reaction stop_signal_reaction(struct analysis *analysis, const struct unit *unit, int signal,
                                          const struct process *process)
{
	const char *name = signal_name(analysis->arena, signal), *format = "has survived %s";
	const struct signals *signals = &process->signals;
	uint64_t bit = analysis_has_signals(analysis, process) ? SIGNAL_BIT(signal) : 0;
	struct stop_reaction reaction = {.got_it = was_sent_to(analysis, unit, process)};

	if (!reaction.got_it)
		format = "was not sent %s";
	else if (signals->pending & signals->blocked & bit)
		format = "blocks %s";
	else if (signals->pending & bit)
		format = "has yet to take %s";
	else if (signals->ignored & bit)
		format = "ignores %s";
	/* A signal that is blocked and no longer pending has been taken with sigwait() or a signalfd. */
	else if ((signals->caught | signals->blocked) & bit)
		format = "has caught %s";
	reaction.is_deaf = reaction.got_it && (signals->ignored | signals->pending) & bit;
	reaction.phrase = arena_printf(analysis->arena, format, name);
	return reaction;
}

static bool is_before_kill(const struct analysis *analysis, const struct unit *unit, nsec_t at)
{
	return is_soon(analysis, at) &&
	       (!unit->stop_timeout || at < unit->state_changed + unit->stop_timeout);
}

static bool has_begun_delay(struct analysis *analysis, const struct unit *unit, const struct process *process)
{
	vec_foreach(thread, &process->threads) {
		nsec_t length;

		if (thread->since < unit->state_changed - START_TIME_ERROR ||
		    (thread->since > unit->state_changed + PROMPT_ANSWER && !thread->since_is_lower_bound))
			continue;
		if (is_before_kill(analysis, unit, thread_timerfd_at(analysis, process, thread)) &&
		    thread->since <= analysis->now - analysis->snapshot->min_age)
			return true;
		length = wait_will_time_out(&thread->wait) && analysis_has_awaited(analysis, process, thread)
		                 ? thread->wait.deadline.length
		                 : 0;
		if (length >= SHORTEST_DELAY && is_before_kill(analysis, unit, thread->since + length))
			return true;
	}
	return is_before_kill(analysis, unit, process_timers(analysis, process)->kills_at);
}

bool stop_is_under_way(struct analysis *analysis, const struct unit *unit, int signal,
                       const process_vec *family)
{
	bool is_known = false;

	vec_foreach(member, family) {
		struct stop_reaction reaction = stop_signal_reaction(analysis, unit, signal, *member);

		is_known |= reaction.got_it && !reaction.is_deaf;
	}
	vec_foreach(member, family)
		if (is_known && !stop_signal_reaction(analysis, unit, signal, *member).is_deaf &&
		    has_begun_delay(analysis, unit, *member))
			return true;
	return false;
}

const struct process *stop_signal_culprit(struct analysis *analysis, const struct unit *unit, int signal,
                                          const process_vec *family)
{
	vec_foreach(member, family)
		if (stop_signal_reaction(analysis, unit, signal, *member).is_deaf)
			return *member;
	return family->items[0];
}

const char *stop_signal_outlook(struct analysis *analysis, const struct unit *unit, int signal)
{
	struct arena *arena = analysis->arena;
	nsec_t left = unit->state_changed + unit->stop_timeout - analysis->now;
	bool aborts = text_is(unit->stop_failure_mode, "abort");
	const char *last = signal_name(arena, aborts ? SIGABRT : unit->final_kill_signal ?: SIGKILL);
	const char *sent =
		arena_printf(arena, "systemd sent %s to %s %s ago", signal_name(arena, signal), unit->name,
	                     duration_format(arena, MAX(analysis->now - unit->state_changed, 0)));

	if (!unit->stop_timeout)
		return arena_printf(arena, "%s. %s never comes, since TimeoutStopSec= is infinite.", sent,
		                    last);
	if (left < 0)
		return arena_printf(arena, "%s. %s is overdue: the service may have extended its timeout.",
		                    sent, last);
	return arena_printf(arena, "%s. %s in %s, when TimeoutStopSec=%s has passed.", sent,
	                    unit->sends_sigkill || aborts
	                            ? arena_printf(arena, "%s comes", last)
	                            : "With SendSIGKILL=no, it leaves the processes running",
	                    duration_format(arena, left), duration_format(arena, unit->stop_timeout));
}
