#include <limits.h>

#include "base/text.h"
#include "schema/json.h"

void json_append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) < 0)
		out_of_memory();
}

void json_put(json_t *object, const char *name, json_t *value)
{
	if (json_object_set_new_nocheck(object, name, value) < 0)
		out_of_memory();
}

static json_t *encode_number(const struct field *field, int64_t number)
{
	number = MAX(MIN(number, field_most(field)), field_least(field));
	return llabs(number) < LARGEST_EXACT_NUMBER ? json_integer(number) : json_sprintf("%" PRId64, number);
}

static json_t *encode_text(const struct json_encoder *encoder, const char *text, size_t limit)
{
	cleanup(arena_free) struct arena arena = {};
	const char *cut = arena_strndup(&arena, text ?: "", limit);

	return json_string(encoder->dialect == AS_RECORD ? text_printable(&arena, cut)
	                                                 : text_escape(&arena, cut));
}

static json_t *encode_value(struct json_encoder *encoder, const struct field *field, const void *value)
{
	switch (field->type) {
	case FIELD_BOOL:
		return json_boolean(*(const bool *)value);
	case FIELD_INT:
		return encode_number(field, *(const int *)value);
	case FIELD_WORD:
		return encode_number(field, *(const uint32_t *)value);
	case FIELD_LONG:
		return encode_number(field, *(const int64_t *)value);
	case FIELD_BITS:
		return json_sprintf("0x%" PRIx64, *(const uint64_t *)value);
	case FIELD_TEXT:
		return encode_text(encoder, *(const char *const *)value, SSIZE_MAX);
	case FIELD_CHARS:
		return encode_text(encoder, value, field->size - 1);
	case FIELD_ENUM:
		return json_string(field->names[*(const int *)value]);
	case FIELD_STACK:
		return encoder->encode_stack(encoder, value);
	case FIELD_STRUCT:
		break;
	}
	return schema_encode(encoder, field->fields, value, must(json_object()));
}

static bool is_default(const struct field *field, const void *owner)
{
	static const char zeros[sizeof(uint64_t)];
	any_vec values = field_values(field, owner);
	const struct field *inner = field->fields;

	if (field->is_list || !values.count)
		return !values.count;
	if (field->type == FIELD_STACK)
		return !((const struct stack *)values.items)->frames.count &&
		       !((const struct stack *)values.items)->complete;
	if (!inner)
		return memcmp(values.items, zeros, field->type == FIELD_CHARS ? 1 : field->size) == 0;
	while (inner->name && is_default(inner, values.items))
		inner++;
	return !inner->name;
}

static bool is_written(const struct json_encoder *encoder, const struct field *field, const void *owner)
{
	if (encoder->dialect == AS_RECORD && (field->evidence_only || field->in_records))
		return !field->evidence_only && field->in_records(owner);
	return field->required || !is_default(field, owner);
}

json_t *schema_encode(struct json_encoder *encoder, const struct field *fields, const void *owner,
                      json_t *object)
{
	for (const struct field *field = fields; field->name; field++) {
		any_vec values = field_values(field, owner);
		json_t *saved;

		if (!is_written(encoder, field, owner))
			continue;
		saved = field->is_list ? json_array() : encode_value(encoder, field, values.items);
		for (size_t i = 0; field->is_list && i < values.count; i++)
			json_append(saved, encode_value(encoder, field, values.items + i * field->size));
		json_put(object, field->name, saved);
	}
	return object;
}
