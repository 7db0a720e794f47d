/* Times as unit files write them. */
#pragma once

#include "base/arena.h"

#define TIME_SPAN_INFINITY INT64_MAX

/* "90", "1min 30s", "2 hours", "infinity". Leaves `ret` alone if systemd would ignore the text. */
bool time_span_parse(const char *text, nsec_t *ret);
/* The shortest time between two firings of an OnCalendar= expression; 0 if that is not clear. */
nsec_t calendar_period(const char *expression);
