/* Parses and formats lengths of time. */
#pragma once

#include "base/arena.h"

#define YEAR (365 * DAY + 6 * HOUR)
#define DURATION_INFINITE INT64_MAX

enum duration_syntax {
	/* As systemd reads it: "M" is months, any bare number is seconds, and "infinity" is allowed. */
	IN_UNIT_FILE,
	/* As on the command line: letter case does not matter, and a number may lack a unit only if it stands
	 * alone, since "1h30" would be misread. */
	AS_TYPED
};

/* Parses "90", "1.5s", "1min 30s" or "2 hours". 100 years or more is DURATION_INFINITE. On failure it returns
 * false and leaves `ret` unchanged. */
bool duration_parse(const char *text, enum duration_syntax syntax, nsec_t *ret);
/* "13d 4h", "2m 5s", "0.4s" */
const char *duration_format(struct arena *arena, nsec_t duration);
