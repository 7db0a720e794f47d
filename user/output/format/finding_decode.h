/* Decodes a `finding` record back into a finding, for the state file. */
#pragma once

#include <jansson.h>

#include "model/finding.h"

/* Strings stay in their printable form, and `unblock` includes the comment on its effect.
 * Fails with -EBADMSG. */
int finding_decode(struct arena *arena, const json_t *record, nsec_t wall_offset, struct finding *ret);
