#include "runtime/cpython/objects.h"

#include "base/text.h"

enum {
	MOST_ITEMS = 1024,
	MOST_ENTRIES = 8192,
	LONGEST_BYTES = 1 << 20,
	DIGIT_BITS = 30,
	TEXT_IS_COMPACT = 1 << 3, /* these two follow the three bits of a string's kind */
	TEXT_IS_ASCII = 1 << 4,
	INLINE_VALUES = 1 << 2, /* of a type's flags */
	MANAGED_DICT = 1 << 4,
	/* Up to 3.10 the keys of a dict are in no installed header. They have had this layout since 3.6. */
	OLD_KEYS_SIZE = 8,
	OLD_KEYS_COUNT = 32,
	OLD_KEYS_INDICES = 40,
	/* In 3.11 and 3.12 an instance's dict, or its values, lie this far before it. */
	DICT_BEFORE = 24,
	VALUES_BEFORE = 32
};

/* Instances of one class share their keys, and then each has only an array of values. */
struct keys {
	string_vec names;
	uint64_t first_value; /* in the entries themselves, if there is no such array */
	uint64_t step;
};

struct dict {
	const struct keys *keys;
	uint64_t values; /* the first of that array, or 0 */
};

static uint64_t type_of(const struct python *python, uint64_t object)
{
	return object ? python_member(python, object, python->at->object_type) : 0;
}

const char *python_type_name(struct python *python, uint64_t object)
{
	uint64_t type = type_of(python, object);
	char *name = table_get_number(&python->type_names, type);

	if (name || !type || !memory_spend(python->memory, 128))
		return name ?: "";
	name = memory_text(python->memory, python->scratch,
	                   python_member(python, type, python->at->type_name), 64);
	table_set_number(python->scratch, &python->type_names, type, name);
	return name;
}

bool python_is(struct python *python, uint64_t object, const char *type)
{
	return text_is(python_type_name(python, object), type);
}

uint64_t python_size_of(struct python *python, uint64_t object)
{
	return python_member(python, type_of(python, object), python->at->type_size);
}

const char *python_text(struct python *python, uint64_t object)
{
	const struct python_offsets *at = python->at;
	const char *text = table_get_number(&python->texts, object);
	struct arena *arena = python->reading->arena;
	uint64_t length;
	unsigned state;

	if (text || !python_is(python, object, "str") || !memory_spend(python->memory, 128))
		return text;
	length = python_member(python, object, at->text_length);
	state = memory_byte(python->memory, object + at->text_state) >> at->text_kind_shift;
	if (!(state & TEXT_IS_COMPACT))
		return NULL;
	text = state & TEXT_IS_ASCII ? memory_text(python->memory, arena, object + at->text_ascii, length)
	                             : memory_wide_text(python->memory, arena, object + at->text_compact,
	                                                length, state & 4 ?: state & 2 ?: 1);
	table_set_number(python->scratch, &python->texts, object, (void *)text);
	return text;
}

uint64_t python_integer(struct python *python, uint64_t object)
{
	uint64_t count = python_member(python, object, python->at->object_size), value = 0;

	if (!python_is(python, object, "int") && !python_is(python, object, "bool"))
		return 0;
	/* From 3.12 the sign and a flag lie below the count of digits. */
	count = python->at->minor >= 12 ? count >> 3 : count;
	for (uint64_t i = 0; i < MIN(count, 3); i++)
		value |= memory_number(python->memory, object + python->at->integer_digits + 4 * i, 4)
		         << DIGIT_BITS * i;
	return value;
}

const uint8_t *python_bytes(struct python *python, uint64_t object, size_t *ret_size)
{
	uint64_t size = python_member(python, object, python->at->object_length);
	const uint8_t *bytes = size <= LONGEST_BYTES && python_is(python, object, "bytes")
	                               ? memory_copy(python->memory, object + python->at->bytes_data, size)
	                               : NULL;

	*ret_size = bytes ? size : 0;
	return bytes;
}

object_vec python_items(struct python *python, uint64_t object)
{
	uint64_t count = MIN(python_member(python, object, python->at->object_length), MOST_ITEMS);
	uint64_t first = python_is(python, object, "tuple") ? object + python->at->tuple_items
	                 : python_is(python, object, "list")
	                         ? python_member(python, object, python->at->list_items)
	                         : 0;
	uint64_t *items = first ? memory_copy(python->memory, first, count * sizeof(*items)) : NULL;

	return (object_vec){items, items ? count : 0, items ? count : 0};
}

uint64_t python_receiver(struct python *python, uint64_t object)
{
	const char *type = python_type_name(python, object);

	if (text_in(type, "builtin_function_or_method", "builtin_method"))
		return python_member(python, object, python->at->builtin_self);
	return text_is(type, "method") ? python_member(python, object, python->at->method_self) : object;
}

static const struct keys *keys_at(struct python *python, uint64_t address)
{
	const struct python_offsets *at = python->at;
	struct keys *keys = table_get_number(&python->keys, address);
	uint64_t count, first, size;

	if (keys || !address || !memory_spend(python->memory, 128))
		return keys;
	keys = arena_new(python->scratch, struct keys);
	table_set_number(python->scratch, &python->keys, address, keys);
	/* An entry is a hash, a key and a value. From 3.11 it has no hash if all keys are strings. */
	if (at->minor <= 10) {
		size = python_member(python, address, OLD_KEYS_SIZE);
		first = address + OLD_KEYS_INDICES + size * (size <= 0xff ? 1 : size <= 0xffff ? 2 : 4);
		count = python_member(python, address, OLD_KEYS_COUNT);
		keys->step = 24;
	} else {
		size = (uint64_t)1 << memory_byte(python->memory, address + at->keys_log_index_bytes) % 64;
		first = address + at->keys_indices + size;
		count = python_member(python, address, at->keys_count);
		keys->step = memory_byte(python->memory, address + at->keys_kind) ? 16 : 24;
	}
	keys->first_value = first + keys->step - 8;
	for (uint64_t i = 0; i < MIN(count, MOST_ENTRIES) && memory_spend(python->memory, 16); i++)
		vec_push(python->scratch, &keys->names,
		         python_text(python,
		                     memory_word(python->memory, keys->first_value - 8 + i * keys->step)));
	return keys;
}

static struct dict dict_at(struct python *python, uint64_t object)
{
	uint64_t values = python_member(python, object, python->at->dict_values);

	if (!python_is(python, object, "dict"))
		return (struct dict){};
	return (struct dict){keys_at(python, python_member(python, object, python->at->dict_keys)),
	                     values ? values + python->at->values_items : 0};
}

static struct dict dict_of_instance(struct python *python, uint64_t object)
{
	const struct python_offsets *at = python->at;
	uint64_t type = type_of(python, object), flags = python_member(python, type, at->type_flags);
	uint64_t dict, values = 0;

	if (at->minor <= 10 || !(flags & MANAGED_DICT)) {
		int64_t offset = (int64_t)python_member(python, type, at->type_dict_offset);

		return offset > 0 ? dict_at(python, memory_word(python->memory, object + offset))
		                  : (struct dict){};
	}
	dict = python_member(python, object, at->managed_dict ?: -DICT_BEFORE);
	if (at->minor == 11)
		values = python_member(python, object, -VALUES_BEFORE);
	else if (at->minor == 12 && dict % 2)
		values = dict + 1;
	else if (at->minor >= 13 && flags & INLINE_VALUES &&
	         memory_byte(python->memory, object + python_size_of(python, object) + at->values_valid))
		values = object + python_size_of(python, object);
	if (!values)
		return dict_at(python, dict);
	return (struct dict){keys_at(python, python_member(python, type, at->type_keys)),
	                     values + at->values_items};
}

static uint64_t value_at(struct python *python, struct dict dict, size_t index)
{
	return memory_word(python->memory, dict.values ? dict.values + 8 * index
	                                               : dict.keys->first_value + dict.keys->step * index);
}

static uint64_t find(struct python *python, struct dict dict, const char *name)
{
	for (size_t i = 0; dict.keys && i < dict.keys->names.count && memory_spend(python->memory, 1); i++)
		if (text_is(dict.keys->names.items[i], name))
			return value_at(python, dict, i);
	return 0;
}

uint64_t python_lookup(struct python *python, uint64_t dict, const char *name)
{
	return find(python, dict_at(python, dict), name);
}

uint64_t python_attribute(struct python *python, uint64_t object, const char *name)
{
	return find(python, dict_of_instance(python, object), name);
}

binding_vec python_attributes(struct python *python, uint64_t object)
{
	struct dict dict = dict_of_instance(python, object);
	binding_vec all = {};

	for (size_t i = 0; dict.keys && i < dict.keys->names.count && memory_spend(python->memory, 32); i++)
		if (dict.keys->names.items[i])
			vec_push(python->scratch, &all,
			         (struct binding){dict.keys->names.items[i], value_at(python, dict, i)});
	return all;
}
