/* The tests of cached answers that the system's manager and users' managers share. */
#pragma once

#include "model/need.h"
#include "model/snapshot.h"

/* How long a manager's message may take to reach the journal. */
#define JOURNAL_DELAY (2 * SECOND)
/* How long jobs may be cached at most: a unit can go on to its next command without any event. */
#define LONGEST_WITH_JOBS (30 * SECOND)

bool unit_has_lost_a_process(const struct snapshot *snapshot, const struct unit *unit);
/* A unit that was asked about once keeps its entry until the whole cache is dropped, so empty entries pile
 * up. */
bool manager_is_cluttered(const struct manager *manager);
/* Whether it has been long enough for one of this many managers to read the journal again. */
bool drops_may_be_read(const struct drops *drops, size_t managers, nsec_t now);
