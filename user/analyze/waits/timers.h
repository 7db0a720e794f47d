/* What a process's timers will do to it when they expire. */
#pragma once

#include "analyze/graph/analysis.h"

struct timers {
	nsec_t kills_at;     /* the first expiry whose signal kills the process, or 0 */
	nsec_t handled_at;   /* the first expiry whose signal goes to a handler or to sigwait(), or 0 */
	nsec_t period;       /* of the slowest handled timer; 0 if one of them expires only once */
	bool repeats;        /* some handled timer repeats */
	bool may_kill;       /* a timer may kill it, but its signal is unknown or blocked in some threads */
	bool may_be_handled; /* it has a handler for a timer whose time cannot be seen */
};

const struct timers *process_timers(struct analysis *analysis, const struct process *process);
/* When the first of the timerfds that this thread may be waiting on expires, or 0. */
nsec_t thread_timerfd_at(struct analysis *analysis, const struct process *process,
                         const struct thread *thread);

/* Whether all handled timers repeat at least this often. */
static inline bool timers_repeat_within(const struct timers *timers, nsec_t limit)
{
	return timers->period && timers->period <= limit;
}
