/* The way back from a `finding` record. */
#pragma once

#include <jansson.h>

#include "model/finding.h"

/* Strings come back as they were printed, and `unblock` with its effect. Fails with -EBADMSG. */
int finding_decode(struct arena *arena, const json_t *record, nsec_t wall_offset, struct finding *ret);
