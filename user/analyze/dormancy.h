/* Processes that sleep with nothing due to wake them. */
#pragma once

#include "analyze/analysis.h"

/* Whether all its threads are dormant. Moves `since` up to when the last of them ran. */
bool process_is_dormant(struct analysis *analysis, const struct process *process, nsec_t *since);
/* The same for the members from that index on, and for their descendants, which it adds. */
bool family_is_dormant(struct analysis *analysis, process_vec *family, size_t from, nsec_t *since);
