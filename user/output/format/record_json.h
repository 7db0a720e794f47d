/* Records as JSON, as docs/records.md describes them. */
#pragma once

#include <jansson.h>

#include "output/format/record.h"

extern const char *const record_type_names[RECORD_TYPES];

/* An object with the members that every record has. */
json_t *record_json_begin(const char *type, const struct origin *origin);
json_t *record_to_json(const struct record *record);
/* Without a line end. */
const char *record_to_json_line(struct arena *arena, const struct record *record);
