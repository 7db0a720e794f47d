/* Changed bytes seldom leave a file that loads, so most mutations follow the schema instead. */
#pragma once

#include <jansson.h>

#include "evidence/schema.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

static size_t pick(size_t count)
{
	return count ? (size_t)lrand48() % count : 0;
}

/* Any value of this type in the document: ids and names have to match to mean anything. */
static void sample(json_t *json, json_type type, size_t *seen, json_t **ret)
{
	const char *key;
	json_t *item;
	size_t index;

	if (json_typeof(json) == type && !pick(++*seen))
		*ret = json;
	json_array_foreach(json, index, item)
		sample(item, type, seen, ret);
	json_object_foreach(json, key, item)
		sample(item, type, seen, ret);
}

static json_t *new_value(json_t *document, const struct field *field, const json_t *old)
{
	static const char *const words[] = {
		"",        "0x0",     "0xffffffffffffffff", "start",           "stop",
		"nop",     "running", "activating",         "deactivating",    "failed",
		"elapsed", "exited",  "auto-restart",       "start-limit-hit", "always",
		"notify",  "a.timer", "a.device",           "a@1.service",     "/run/user/0/bus"};
	bool is_number = field->type == FIELD_INT || field->type == FIELD_WORD || field->type == FIELD_LONG;
	json_int_t numbers[] = {(json_int_t)pick(6), field_least(field), field_most(field),
	                        json_integer_value(old) / 2 + 1};
	json_t *other = NULL;

	if (field->type == FIELD_BOOL)
		return json_boolean(!json_is_true(old));
	if (field->type == FIELD_ENUM)
		return json_string(field->names[pick(field->name_count)]);
	if (field->type == FIELD_STACK)
		return json_integer((json_int_t)pick(json_array_size(json_object_get(document, "stacks"))));
	sample(document, is_number ? JSON_INTEGER : JSON_STRING, &(size_t){0}, &other);
	if (other && pick(2))
		return json_copy(other);
	return is_number ? json_integer(numbers[pick(ARRAY_SIZE(numbers))])
	                 : json_string(words[pick(ARRAY_SIZE(words))]);
}

static void mutate_struct(json_t *document, const struct field *fields, json_t *object);

/* Returns a new reference. */
static json_t *mutated(json_t *document, const struct field *field, json_t *old)
{
	json_t *object;

	if (!field->fields)
		return new_value(document, field, old);
	object = json_is_object(old) ? json_incref(old) : json_object();
	mutate_struct(document, field->fields, object);
	return object;
}

static void mutate_list(json_t *document, const struct field *field, json_t *list)
{
	size_t count = json_array_size(list), index = pick(count);
	const char *key = field->fields && field->fields->required ? field->fields->name : "";
	json_t *copy;

	if (count && pick(8)) {
		json_array_set_new(list, index, mutated(document, field, json_array_get(list, index)));
	} else if (count && pick(2)) {
		json_array_remove(list, index);
	} else {
		copy = json_deep_copy(json_array_get(list, index)) ?: mutated(document, field, NULL);
		if (*key)
			json_object_set_new(copy, key, new_value(document, field->fields, NULL));
		json_array_insert_new(list, pick(count + 1), copy);
	}
}

static void mutate_struct(json_t *document, const struct field *fields, json_t *object)
{
	const struct field *field = fields;
	size_t total = 0;
	json_t *old;

	/* Most of what matters lies deep in the lists. */
	for (const struct field *each = fields; each->name; each++) {
		size_t weight =
			each->fields ? 2 + 10 * MIN(json_array_size(json_object_get(object, each->name)), 3)
				     : 1;

		total += weight;
		field = pick(total) < weight ? each : field;
	}
	old = json_object_get(object, field->name);
	if (!pick(field->fields ? 50 : 5))
		json_object_del(object, field->name);
	else if (!field->is_list)
		json_object_set_new(object, field->name, mutated(document, field, old));
	else if (old || json_object_set_new(object, field->name, old = json_array()) == 0)
		mutate_list(document, field, old);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
	cleanup(json_decrefp) json_t *document = json_loadb((const char *)data, size, 0, NULL);
	size_t needed;

	srand48(seed);
	if (!json_is_object(document) || !pick(20))
		return LLVMFuzzerMutate(data, size, most);
	if (pick(20))
		mutate_struct(document, snapshot_fields, document);
	else
		mutate_struct(document, frame_fields,
		              json_array_get(json_object_get(document, "frames"),
		                             pick(json_array_size(json_object_get(document, "frames")))));
	needed = json_dumpb(document, (char *)data, most, JSON_COMPACT);
	return MIN(needed, most);
}
