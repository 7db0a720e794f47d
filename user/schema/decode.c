/* Reads a struct from JSON by its schema. Each decoding function returns NULL on success, or else the rest of
 * the path to the bad value followed by what is wrong with it. */
#include <ctype.h>

#include "base/text.h"
#include "schema/json.h"

static const char *within(struct json_decoder *decoder, size_t index, const char *problem)
{
	return arena_printf(decoder->arena, "[%zu]%s", index, problem);
}

static const char *decode_number(const struct field *field, const json_t *json, void *value)
{
	const char *digits = json_string_value(json);
	int64_t number = json_integer_value(json);
	char *end = NULL;

	if (digits && field->type == FIELD_LONG)
		number = strtoll(digits, &end, 10);
	if (end ? end == digits || *end : !json_is_integer(json))
		return " is not a whole number";
	if (number < field_least(field) || number > field_most(field) || (field->required && !number))
		return " is out of range";
	if (field->type == FIELD_LONG)
		*(int64_t *)value = number;
	else
		*(uint32_t *)value = (uint32_t)number;
	return NULL;
}

static const char *decode_bits(const json_t *json, uint64_t *value)
{
	const char *digits = json_string_value(json) ?: "";
	char *end;

	errno = 0;
	*value = strtoull(digits, &end, 16);
	return !isdigit((uint8_t)*digits) || *end || errno ? " is not a string of at most 16 hex digits"
	                                                   : NULL;
}

static const char *decode_text(struct json_decoder *decoder, const struct field *field, const json_t *json,
                               void *value)
{
	const char *text = json_string_value(json);

	if (text)
		text = decoder->dialect == AS_RECORD ? arena_strdup(decoder->arena, text)
		                                     : text_unescape(decoder->arena, text);
	if (!text)
		return json_is_string(json) ? " has a backslash that does not begin \\x01 to \\xff"
		                            : " is not a string";
	if (field->type == FIELD_TEXT)
		*(const char **)value = text;
	else if (strlen(text) < field->size)
		memcpy(value, text, strlen(text) + 1);
	else
		return " is too long";
	return NULL;
}

static const char *decode_enum(const struct field *field, const json_t *json, int *value)
{
	for (*value = 0; *value < field->name_count; ++*value)
		if (text_is(json_string_value(json), field->names[*value]))
			return NULL;
	return " is not one of the names that this hangsnoop knows";
}

static const char *decode_value(struct json_decoder *decoder, const struct field *field, const json_t *json,
                                void *value)
{
	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)value = json_is_true(json);
		return json_is_boolean(json) ? NULL : " is neither true nor false";
	case FIELD_BITS:
		return decode_bits(json, value);
	case FIELD_TEXT:
	case FIELD_CHARS:
		return decode_text(decoder, field, json, value);
	case FIELD_ENUM:
		return decode_enum(field, json, value);
	case FIELD_STRUCT:
		return schema_decode(decoder, field->fields, json, value);
	case FIELD_STACK:
		return decoder->decode_stack(decoder, json, value);
	case FIELD_INT:
	case FIELD_WORD:
	case FIELD_LONG:
		break;
	}
	return decode_number(field, json, value);
}

/* A list with a key field must be sorted by it, because analysis uses binary search on it. */
static bool is_in_order(const struct field *list, const char *item)
{
	const struct field *key = list->fields;

	return !key || !key->is_key || compare_ints(item - list->size + key->offset, item + key->offset) < 0;
}

static const char *decode_list(struct json_decoder *decoder, const struct field *field, const json_t *array,
                               void *value)
{
	any_vec list = {.count = json_array_size(array), .capacity = json_array_size(array)};

	if (!json_is_array(array))
		return " is not a list";
	list.items = arena_alloc(decoder->arena, list.count * field->size);
	for (size_t i = 0; i < list.count; i++) {
		char *item = list.items + i * field->size;
		const char *problem = decode_value(decoder, field, json_array_get(array, i), item);

		if (problem || (i && !is_in_order(field, item)))
			return within(decoder, i, problem ?: " is repeated or out of order");
	}
	memcpy(value, &list, sizeof(list));
	return NULL;
}

static const char *decode_field(struct json_decoder *decoder, const struct field *field, const json_t *json,
                                void *value)
{
	if (json)
		return (field->is_list ? decode_list : decode_value)(decoder, field, json, value);
	for (const struct field *inner = field->is_list ? NULL : field->fields; inner && inner->name; inner++)
		if (inner->required)
			return " is missing";
	return field->required ? " is missing" : NULL;
}

const char *schema_decode(struct json_decoder *decoder, const struct field *fields, const json_t *object,
                          void *owner)
{
	if (!json_is_object(object))
		return " is not an object";
	for (const struct field *field = fields; field->name; field++) {
		const json_t *json = json_object_get(object, field->name);
		const char *problem;

		if ((field->applies && !field->applies(owner)) ||
		    (decoder->dialect == AS_RECORD && (field->evidence_only || json_is_null(json))))
			continue;
		problem = decode_field(decoder, field, json, (char *)owner + field->offset);
		if (problem)
			return arena_printf(decoder->arena, ".%s%s", field->name, problem);
	}
	return NULL;
}
