/* Between a struct and a JSON object, by the struct's schema. */
#pragma once

#include <jansson.h>

#include "model/stack.h"
#include "schema/field.h"

enum json_dialect {
	AS_EVIDENCE, /* text is escaped, so that its very bytes come back */
	AS_RECORD    /* text is made printable, and comes back so */
};

/* A record has no FIELD_STACK, so only evidence sets the two functions. It embeds these structs in its own.
 */
struct json_encoder {
	enum json_dialect dialect;
	json_t *(*encode_stack)(struct json_encoder *encoder, const struct stack *stack);
};

struct json_decoder {
	enum json_dialect dialect;
	struct arena *arena; /* for all that is read, and for what is wrong with it */
	const char *(*decode_stack)(struct json_decoder *decoder, const json_t *json, struct stack *ret);
};

/* Adds the struct's members to the object, and returns that. */
json_t *schema_encode(struct json_encoder *encoder, const struct field *fields, const void *owner,
                      json_t *object);
/* The JSON is untrusted. Returns NULL, or the path to a value and what is wrong with it: ".pid is out of
 * range". */
const char *schema_decode(struct json_decoder *decoder, const struct field *fields, const json_t *object,
                          void *owner);

/* Both take the value's reference. */
void json_put(json_t *object, const char *name, json_t *value);
void json_append(json_t *array, json_t *item);
