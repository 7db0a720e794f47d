/* What a process's timers will do to it when they expire. */
#pragma once

#include "analyze/graph/analysis.h"

struct timers {
	nsec_t kills_at;     /* the first whose signal ends the process, or 0 */
	nsec_t handled_at;   /* the first whose signal it takes, by a handler or by sigwait(); or 0 */
	nsec_t period;       /* of the slowest of those; 0 if one of them expires only once */
	bool repeats;        /* one of those does */
	bool may_kill;       /* some threads block the signal, and we do not know that all do */
	bool may_be_handled; /* it has a handler for a timer whose time cannot be seen */
};

const struct timers *process_timers(struct analysis *analysis, const struct process *process);
/* When the first of the timerfds that this thread may be waiting on expires, or 0. */
nsec_t thread_timerfd_at(struct analysis *analysis, const struct process *process,
                         const struct thread *thread);

/* Whether all that it handles come round at least this often. */
static inline bool timers_repeat_within(const struct timers *timers, nsec_t limit)
{
	return timers->period && timers->period <= limit;
}
