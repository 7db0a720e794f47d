/* Python's objects. Each is given by its address, which may be garbage: what is not of the expected type
 * reads as empty. */
#pragma once

#include "runtime/cpython/layout.h"

/* The state of one reading. */
struct python {
	struct reading *reading;
	struct memory *memory;
	struct arena *scratch;
	const struct python_offsets *at;
	struct table type_names;
	struct table texts;
	struct table codes;
	struct table sites;
	struct table keys;
};

/* An attribute, a variable, or an entry of a dict whose key is a string. */
struct binding {
	const char *name;
	uint64_t value;
};

typedef VEC(struct binding) binding_vec;
typedef VEC(uint64_t) object_vec;

/* The member of an object at this offset, which is a pointer. */
static inline uint64_t python_member(const struct python *python, uint64_t object, int offset)
{
	return memory_word(python->memory, object + offset);
}

/* A local variable or a slot of a frame's stack. From 3.14 its low bits are tags. */
static inline uint64_t python_slot(const struct python *python, uint64_t address)
{
	return memory_word(python->memory, address) & ~(uint64_t)3;
}

/* As the type calls itself: "_thread.lock", "Thread". Never NULL. */
const char *python_type_name(struct python *python, uint64_t object);
bool python_is(struct python *python, uint64_t object, const char *type);
/* The size of the object's own struct. */
uint64_t python_size_of(struct python *python, uint64_t object);
/* In the result's arena, so use it only for names. NULL unless it is a string. */
const char *python_text(struct python *python, uint64_t object);
/* Of an integer of up to 64 bits, without its sign; 0 for anything else. */
uint64_t python_integer(struct python *python, uint64_t object);
/* NULL for what is too long. */
const uint8_t *python_bytes(struct python *python, uint64_t object, size_t *ret_size);
/* The first items of a tuple or a list. */
object_vec python_items(struct python *python, uint64_t object);
/* The object that a method is bound to; else the object itself. */
uint64_t python_receiver(struct python *python, uint64_t object);

/* The value under this name in a dict, or 0. */
uint64_t python_lookup(struct python *python, uint64_t dict, const char *name);
/* An attribute that is in the object's own dict, or 0. */
uint64_t python_attribute(struct python *python, uint64_t object, const char *name);
binding_vec python_attributes(struct python *python, uint64_t object);
