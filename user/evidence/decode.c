/* Reads a snapshot by its schema, after the tables of frames and stacks that it refers to. */
#include "evidence/codec.h"
#include "evidence/schema.h"
#include "model/process_facts.h"
#include "schema/json.h"

struct decoder {
	struct json_decoder json;
	VEC(struct frame) frames;
	VEC(struct stack) stacks;
};

static bool is_index(const json_t *json, size_t count)
{
	return json_is_integer(json) && (size_t)json_integer_value(json) < count;
}

static const char *decode_stack(struct json_decoder *json, const json_t *index, struct stack *ret)
{
	const struct decoder *decoder = (const struct decoder *)json;

	if (!decoder->stacks.items || !is_index(index, decoder->stacks.count))
		return " is not the index of a stack";
	*ret = decoder->stacks.items[json_integer_value(index)];
	return NULL;
}

static const char *decode_frames_of(struct decoder *decoder, const json_t *array, struct stack *stack)
{
	if (!json_is_array(array))
		return ".frames is not a list";
	stack->frames.count = stack->frames.capacity = json_array_size(array);
	stack->frames.items = arena_array(decoder->json.arena, struct frame, stack->frames.count);
	for (size_t i = 0; i < stack->frames.count; i++) {
		const json_t *index = json_array_get(array, i);

		if (!is_index(index, decoder->frames.count))
			return arena_printf(decoder->json.arena, ".frames[%zu] is not the index of a frame",
			                    i);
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
	const char *problem = schema_decode(&decoder->json, pools, document, decoder);

	for (size_t i = 0; !problem && i < decoder->stacks.count; i++) {
		const json_t *stack = json_array_get(json_object_get(document, "stacks"), i);

		problem = decode_frames_of(decoder, json_object_get(stack, "frames"),
		                           &decoder->stacks.items[i]);
		if (problem)
			return arena_printf(decoder->json.arena, ".stacks[%zu]%s", i, problem);
	}
	return problem;
}

const char *snapshot_decode(const json_t *document, struct snapshot *ret)
{
	struct decoder decoder = {.json = {AS_EVIDENCE, &ret->arena, decode_stack}};
	const char *problem = decode_pools(&decoder, document)
	                              ?: schema_decode(&decoder.json, snapshot_fields, document, ret);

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
