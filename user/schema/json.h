/* Converts between a struct and a JSON object, following the struct's schema (see schema/field.h). */
#pragma once

#include <jansson.h>

#include "model/stack.h"
#include "schema/field.h"

enum json_dialect {
	AS_EVIDENCE, /* text is escaped, so that decoding restores its exact bytes */
	AS_RECORD    /* text is made printable, and stays so when it is decoded */
};

/* Records have no FIELD_STACK, so only evidence sets encode_stack and decode_stack. The evidence code embeds
 * these two structs in its own. */
struct json_encoder {
	enum json_dialect dialect;
	json_t *(*encode_stack)(struct json_encoder *encoder, const struct stack *stack);
};

struct json_decoder {
	enum json_dialect dialect;
	struct arena *arena; /* holds the decoded values and the error message */
	const char *(*decode_stack)(struct json_decoder *decoder, const json_t *json, struct stack *ret);
};

/* Adds the struct's members to the object, and returns the object. */
json_t *schema_encode(struct json_encoder *encoder, const struct field *fields, const void *owner,
                      json_t *object);
/* The JSON is untrusted. Returns NULL, or the path to a value and what is wrong with it:
 * ".pid is out of range". */
const char *schema_decode(struct json_decoder *decoder, const struct field *fields, const json_t *object,
                          void *owner);

/* Both steal the caller's reference to the value. */
void json_put(json_t *object, const char *name, json_t *value);
void json_append(json_t *array, json_t *item);
