/* Processes that sleep with nothing due to wake them. */
#pragma once

#include "analyze/graph/analysis.h"

/* When a timer or the end of a sleep will wake or kill it; 0 if never. */
nsec_t process_wakes_at(struct analysis *analysis, const struct process *process);
/* Whether all its threads are dormant. Moves `since` up to when the last of them ran. */
bool process_is_dormant(struct analysis *analysis, const struct process *process, nsec_t *since);
/* The same for the members from that index on, and for their descendants, which it adds. */
bool family_is_dormant(struct analysis *analysis, process_vec *family, size_t from, nsec_t *since);
