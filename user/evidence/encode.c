/* Writes a snapshot by its schema. Many threads share a stack, so each stack and each frame is saved once. */
#include "evidence/codec.h"
#include "evidence/schema.h"
#include "schema/json.h"

/* Values that are saved once, and referred to by their index. */
struct pool {
	json_t *items;
	struct table numbers; /* from what an item holds to its index, plus 1 */
};

struct encoder {
	struct json_encoder json;
	struct arena arena;
	struct pool frames;
	struct pool stacks;
	any_vec key; /* reused, since most keys are only looked up */
};

static void key_add(struct encoder *encoder, const void *bytes, size_t size)
{
	any_vec *key = &encoder->key;

	while (!key->items || key->count + size > key->capacity)
		key->items = vec_grow(&encoder->arena, key->items, key->capacity, &key->capacity, 1);
	memcpy(key->items + key->count, bytes, size);
	key->count += size;
}

/* Appends the values of a struct, which must have only plain fields, to the key. */
static void key_add_struct(struct encoder *encoder, const struct field *fields, const void *owner)
{
	for (const struct field *field = fields; field->name; field++) {
		const void *value = field_values(field, owner).items;
		const char *text = field->type == FIELD_TEXT ? *(const char *const *)value : NULL;

		key_add(encoder, text ? "t" : "-", 1);
		key_add(encoder, text ?: value, text ? strlen(text) + 1 : field->size);
	}
}

/* Looks up the encoder's key, and sets `ret` to the item's index. Returns true if the item is new, and the
 * caller must append it. */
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

static json_t *encode_stack(struct json_encoder *json, const struct stack *stack)
{
	struct encoder *encoder = (struct encoder *)json;
	cleanup(freep) size_t *frames = must(calloc(stack->frames.count + 1, sizeof(size_t)));
	json_t *saved, *list;
	size_t index;

	for (size_t i = 0; i < stack->frames.count; i++) {
		key_add_struct(encoder, frame_fields, &stack->frames.items[i]);
		if (pool_find(encoder, &encoder->frames, &frames[i]))
			json_append(encoder->frames.items,
			            schema_encode(json, frame_fields, &stack->frames.items[i],
			                          must(json_object())));
	}
	key_add_struct(encoder, stack_fields, stack);
	key_add(encoder, frames, stack->frames.count * sizeof(size_t));
	if (pool_find(encoder, &encoder->stacks, &index)) {
		saved = schema_encode(json, stack_fields, stack, must(json_object()));
		list = json_array();
		for (size_t i = 0; i < stack->frames.count; i++)
			json_append(list, json_integer((json_int_t)frames[i]));
		json_put(saved, "frames", list);
		json_append(encoder->stacks.items, saved);
	}
	return json_integer((json_int_t)index);
}

void snapshot_encode(const struct snapshot *snapshot, json_t *document)
{
	struct encoder encoder = {
		{AS_EVIDENCE, encode_stack}, .frames.items = json_array(), .stacks.items = json_array()};

	schema_encode(&encoder.json, snapshot_fields, snapshot, document);
	json_put(document, "stacks", encoder.stacks.items);
	json_put(document, "frames", encoder.frames.items);
	arena_free(&encoder.arena);
}
