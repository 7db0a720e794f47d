#include <ctype.h>

#include "base/text.h"
#include "evidence/codec.h"
#include "evidence/schema.h"
#include "model/process_facts.h"

struct decoder {
	struct arena *arena;
	VEC(struct frame) frames;
	VEC(struct stack) stacks;
};

/* Each of these returns NULL, or the rest of the path to a value and what is wrong with it. */
static const char *decode_struct(struct decoder *decoder, const struct field *fields, const json_t *object,
                                 void *owner);

static const char *within(struct decoder *decoder, size_t index, const char *problem)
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

static const char *decode_text(struct decoder *decoder, const struct field *field, const json_t *json,
                               void *value)
{
	const char *text =
		json_is_string(json) ? text_unescape(decoder->arena, json_string_value(json)) : NULL;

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

static bool is_index(const json_t *json, size_t count)
{
	return json_is_integer(json) && (size_t)json_integer_value(json) < count;
}

static const char *decode_value(struct decoder *decoder, const struct field *field, const json_t *json,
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
		return decode_struct(decoder, field->fields, json, value);
	case FIELD_STACK:
		if (!decoder->stacks.items || !is_index(json, decoder->stacks.count))
			return " is not the index of a stack";
		*(struct stack *)value = decoder->stacks.items[json_integer_value(json)];
		return NULL;
	default:
		return decode_number(field, json, value);
	}
}

/* Analysis finds the items of such a list by bisection. */
static bool is_in_order(const struct field *list, const char *item)
{
	const struct field *key = list->fields;

	return !key || !key->is_key || compare_ints(item - list->size + key->offset, item + key->offset) < 0;
}

static const char *decode_list(struct decoder *decoder, const struct field *field, const json_t *array,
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

static const char *decode_field(struct decoder *decoder, const struct field *field, const json_t *json,
                                void *value)
{
	if (json)
		return (field->is_list ? decode_list : decode_value)(decoder, field, json, value);
	for (const struct field *inner = field->is_list ? NULL : field->fields; inner && inner->name; inner++)
		if (inner->required)
			return " is missing";
	return field->required ? " is missing" : NULL;
}

static const char *decode_struct(struct decoder *decoder, const struct field *fields, const json_t *object,
                                 void *owner)
{
	if (!json_is_object(object))
		return " is not an object";
	for (const struct field *field = fields; field->name; field++) {
		const char *problem =
			field->applies && !field->applies(owner)
				? NULL
				: decode_field(decoder, field, json_object_get(object, field->name),
		                               (char *)owner + field->offset);

		if (problem)
			return arena_printf(decoder->arena, ".%s%s", field->name, problem);
	}
	return NULL;
}

static const char *decode_frames_of(struct decoder *decoder, const json_t *array, struct stack *stack)
{
	if (!json_is_array(array))
		return ".frames is not a list";
	stack->frames.count = stack->frames.capacity = json_array_size(array);
	stack->frames.items = arena_array(decoder->arena, struct frame, stack->frames.count);
	for (size_t i = 0; i < stack->frames.count; i++) {
		const json_t *index = json_array_get(array, i);

		if (!is_index(index, decoder->frames.count))
			return arena_printf(decoder->arena, ".frames[%zu] is not the index of a frame", i);
		stack->frames.items[i] = decoder->frames.items[json_integer_value(index)];
	}
	return NULL;
}

static const char *decode_pools(struct decoder *decoder, const json_t *document)
{
	static const struct field pools[] = {
		{"frames", offsetof(struct decoder, frames), sizeof(struct frame), FIELD_STRUCT,
	         .is_list = true, .fields = frame_fields},
		{"stacks", offsetof(struct decoder, stacks), sizeof(struct stack), FIELD_STRUCT,
	         .is_list = true, .fields = stack_fields},
		{}};
	const char *problem = decode_struct(decoder, pools, document, decoder);

	for (size_t i = 0; !problem && i < decoder->stacks.count; i++) {
		const json_t *stack = json_array_get(json_object_get(document, "stacks"), i);

		problem = decode_frames_of(decoder, json_object_get(stack, "frames"),
		                           &decoder->stacks.items[i]);
		if (problem)
			return arena_printf(decoder->arena, ".stacks[%zu]%s", i, problem);
	}
	return problem;
}

const char *snapshot_decode(const json_t *document, struct snapshot *ret)
{
	struct decoder decoder = {.arena = &ret->arena};
	const char *problem =
		decode_pools(&decoder, document) ?: decode_struct(&decoder, snapshot_fields, document, ret);

	if (problem)
		return problem + strlen(".");
	vec_foreach(process, &ret->processes) {
		process_index_locks(process);
		process_spread_last_error(process);
	}
	vec_foreach(manager, &ret->managers)
		manager_index_units(manager);
	return snapshot_check(ret, &ret->arena);
}
