/* Lengths of time as text. */
#pragma once

#include "base/arena.h"

#define YEAR (365 * DAY + 6 * HOUR)
#define DURATION_INFINITE INT64_MAX

enum duration_syntax {
	/* As systemd reads it: "M" is months, any bare number is seconds, and "infinity" is allowed. */
	IN_UNIT_FILE,
	/* Letter case does not matter, and a number may be bare only if it stands alone: "1h30" would
	 * mislead. */
	AS_TYPED
};

/* "90", "1.5s", "1min 30s", "2 hours". From 100 years on it is infinite. Leaves `ret` alone if it returns
 * false. */
bool duration_parse(const char *text, enum duration_syntax syntax, nsec_t *ret);
/* "13d 4h", "2m 5s", "0.4s" */
const char *duration_format(struct arena *arena, nsec_t duration);
