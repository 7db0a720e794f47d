/* The way back from a `finding` record. */
#pragma once

#include <jansson.h>

#include "model/finding.h"

/* Early in the 22nd century: a sum or difference of two such times still fits. */
#define LATEST_WALL_TIME (INT64_MAX / 2 - DAY)

/* Strings come back as they were printed, and `unblock` with its effect. Fails with -EBADMSG. */
int finding_decode(struct arena *arena, const json_t *record, nsec_t wall_offset, struct finding *ret);
