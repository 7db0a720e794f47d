/* A process is *dormant* if all its threads sleep and nothing is due to wake it within a day. */
#pragma once

#include "analyze/graph/analysis.h"

/* "Soon" is as long as a day, since units deliberately sleep for long periods to spread load. */
static inline bool is_soon(const struct analysis *analysis, nsec_t at)
{
	return at && at <= analysis->now + DAY;
}

/* When a timer or the end of a sleep will wake or kill the process; 0 if never. */
nsec_t process_wakes_at(struct analysis *analysis, const struct process *process);
/* Whether the process is dormant. If so, raises *since to the time when any of its threads last ran. */
bool process_is_dormant(struct analysis *analysis, const struct process *process, nsec_t *since);
/* The same for the members of `family` from index `from` on, and for their descendants, which it
 * appends to `family`. */
bool family_is_dormant(struct analysis *analysis, process_vec *family, size_t from, nsec_t *since);
