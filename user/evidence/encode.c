#include <limits.h>

#include "base/text.h"
#include "evidence/codec.h"
#include "evidence/schema.h"

/* Values that are saved once, and referred to by their index. */
struct pool {
	json_t *items;
	struct table numbers; /* from what an item holds to its index, plus 1 */
};

struct encoder {
	struct arena arena;
	struct pool frames;
	struct pool stacks;
	any_vec key; /* reused, since most keys are only looked up */
};

static json_t *encode_struct(struct encoder *encoder, const struct field *fields, const void *owner);

static void key_add(struct encoder *encoder, const void *bytes, size_t size)
{
	any_vec *key = &encoder->key;

	while (!key->items || key->count + size > key->capacity)
		key->items = vec_grow(&encoder->arena, key->items, key->capacity, &key->capacity, 1);
	memcpy(key->items + key->count, bytes, size);
	key->count += size;
}

/* Adds what a struct of plain fields holds to the key. */
static void key_add_struct(struct encoder *encoder, const struct field *fields, const void *owner)
{
	for (const struct field *field = fields; field->name; field++) {
		const void *value = field_values(field, owner).items;
		const char *text = field->type == FIELD_TEXT ? *(const char *const *)value : NULL;

		key_add(encoder, text ? "t" : "-", 1);
		key_add(encoder, text ?: value, text ? strlen(text) + 1 : field->size);
	}
}

/* Finds the item by the encoder's key. Returns true if it is new, and has yet to be filled in. */
static bool pool_find(struct encoder *encoder, struct pool *pool, size_t *ret)
{
	size_t number = (size_t)table_get(&pool->numbers, encoder->key.items, encoder->key.count);

	*ret = number ? number - 1 : json_array_size(pool->items);
	if (!number)
		table_set(&encoder->arena, &pool->numbers, encoder->key.items, encoder->key.count,
		          (void *)(*ret + 1));
	encoder->key.count = 0;
	return !number;
}

static void append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item) < 0)
		out_of_memory();
}

static void set(json_t *object, const char *name, json_t *value)
{
	if (json_object_set_new_nocheck(object, name, value) < 0)
		out_of_memory();
}

static json_t *encode_stack(struct encoder *encoder, const struct stack *stack)
{
	cleanup(freep) size_t *frames = must(calloc(stack->frames.count + 1, sizeof(size_t)));
	json_t *saved, *list;
	size_t index;

	for (size_t i = 0; i < stack->frames.count; i++) {
		key_add_struct(encoder, frame_fields, &stack->frames.items[i]);
		if (pool_find(encoder, &encoder->frames, &frames[i]))
			append(encoder->frames.items,
			       encode_struct(encoder, frame_fields, &stack->frames.items[i]));
	}
	key_add_struct(encoder, stack_fields, stack);
	key_add(encoder, frames, stack->frames.count * sizeof(size_t));
	if (pool_find(encoder, &encoder->stacks, &index)) {
		saved = encode_struct(encoder, stack_fields, stack);
		list = json_array();
		for (size_t i = 0; i < stack->frames.count; i++)
			append(list, json_integer((json_int_t)frames[i]));
		set(saved, "frames", list);
		append(encoder->stacks.items, saved);
	}
	return json_integer((json_int_t)index);
}

static json_t *encode_number(const struct field *field, int64_t number)
{
	number = MAX(MIN(number, field_most(field)), field_least(field));
	return llabs(number) < LARGEST_EXACT_NUMBER ? json_integer(number) : json_sprintf("%" PRId64, number);
}

static json_t *encode_text(const char *text, size_t limit)
{
	cleanup(arena_free) struct arena arena = {};

	return json_string(text_escape(&arena, arena_strndup(&arena, text ?: "", limit)));
}

static json_t *encode_value(struct encoder *encoder, const struct field *field, const void *value)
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
		return json_sprintf("%#" PRIx64, *(const uint64_t *)value);
	case FIELD_TEXT:
		return encode_text(*(const char *const *)value, SSIZE_MAX);
	case FIELD_CHARS:
		return encode_text(value, field->size - 1);
	case FIELD_ENUM:
		return json_string(field->names[*(const int *)value]);
	case FIELD_STACK:
		return encode_stack(encoder, value);
	default:
		return encode_struct(encoder, field->fields, value);
	}
}

static bool is_default(const struct field *field, const void *owner)
{
	static const char zeros[sizeof(uint64_t)];
	any_vec values = field_values(field, owner);
	const struct field *inner = field->type == FIELD_STACK ? stack_fields : field->fields;

	if (field->is_list || !values.count)
		return !values.count;
	if (field->type == FIELD_STACK && ((const struct stack *)values.items)->frames.count)
		return false;
	if (!inner)
		return memcmp(values.items, zeros, field->type == FIELD_CHARS ? 1 : field->size) == 0;
	while (inner->name && is_default(inner, values.items))
		inner++;
	return !inner->name;
}

static json_t *encode_struct(struct encoder *encoder, const struct field *fields, const void *owner)
{
	json_t *object = must(json_object());

	for (const struct field *field = fields; field->name; field++) {
		any_vec values = field_values(field, owner);
		json_t *saved;

		if (!field->required && is_default(field, owner))
			continue;
		saved = field->is_list ? json_array() : encode_value(encoder, field, values.items);
		for (size_t i = 0; field->is_list && i < values.count; i++)
			append(saved, encode_value(encoder, field, values.items + i * field->size));
		set(object, field->name, saved);
	}
	return object;
}

void snapshot_encode(const struct snapshot *snapshot, json_t *document)
{
	struct encoder encoder = {.frames.items = json_array(), .stacks.items = json_array()};

	if (json_object_update_new(document, encode_struct(&encoder, snapshot_fields, snapshot)) < 0)
		out_of_memory();
	set(document, "stacks", encoder.stacks.items);
	set(document, "frames", encoder.frames.items);
	arena_free(&encoder.arena);
}
