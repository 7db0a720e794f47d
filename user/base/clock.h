/* Reading clocks, sleeping, and formatting wall-clock times. */
#pragma once

#include <time.h>

#include "base/arena.h"

/* The latest wall-clock time that is accepted: early in the 22nd century, so that a sum or difference of two
 * still fits in an nsec_t. */
#define LATEST_WALL_TIME (INT64_MAX / 2 - DAY)

nsec_t clock_read(clockid_t clock);
void clock_sleep(nsec_t duration);

static inline nsec_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* What to add to a CLOCK_MONOTONIC instant to get wall-clock time. */
static inline nsec_t clock_wall_offset(void)
{
	return clock_read(CLOCK_REALTIME) - clock_now();
}

/* RFC 3339, in UTC, to the microsecond. */
const char *wall_time_format(struct arena *arena, nsec_t wall);
