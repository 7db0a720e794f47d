/* Java's classes and objects. A *klass* is HotSpot's own record of a class, and an *oop* is the address of an
 * object. The collector moves objects, so what is read from one may be garbage. */
#pragma once

#include "runtime/hotspot/layout.h"

/* The state of one reading. */
struct java {
	struct reading *reading;
	struct memory *memory;
	struct arena *scratch;
	const struct hotspot_layout *at;
	bool compresses_oops, compresses_klasses, has_compact_headers, uses_shenandoah;
	bool hides_objects; /* ZGC's pointers cannot be followed from outside */
	uint64_t oop_base, klass_base;
	int oop_shift, klass_shift;
	struct table klasses;
	struct table places;
	struct table calls;
};

struct java java_begin(struct reading *reading, const struct hotspot_layout *layout);

static inline uint64_t java_word(const struct java *java, uint64_t base, uint64_t offset)
{
	return memory_word(java->memory, base + offset);
}

static inline int32_t java_int(const struct java *java, uint64_t base, uint64_t offset)
{
	return memory_int(java->memory, base + offset);
}

/* Reads one of HotSpot's numbers of variable length, and moves the address past it. */
uint32_t java_next_number(struct java *java, uint64_t *address);
/* The text at this index of a constant pool, in the result's arena. */
const char *java_constant(struct java *java, uint64_t pool, uint64_t index);

/* "java.lang.Thread", in the result's arena. Never NULL. */
const char *java_klass_name(struct java *java, uint64_t klass);
uint64_t java_mirror_of(struct java *java, uint64_t klass);
uint64_t java_klass_of(struct java *java, uint64_t oop);
const char *java_class_name(struct java *java, uint64_t oop);
/* Whether its class is this one, or extends it. */
bool java_is(struct java *java, uint64_t oop, const char *class_name);

/* The oop that a field or an element at this address holds. */
uint64_t java_oop_at(struct java *java, uint64_t address);
/* The address of an object's field, or 0. */
uint64_t java_field(struct java *java, uint64_t oop, const char *name);
/* Each is 0 if there is no such field. */
uint64_t java_member(struct java *java, uint64_t oop, const char *name);
int32_t java_int_member(struct java *java, uint64_t oop, const char *name);
/* The address of an array's first element. */
uint64_t java_elements(struct java *java, uint64_t array, uint32_t *ret_length);
/* In the result's arena, so use it only for names. NULL unless it is a String. */
const char *java_text(struct java *java, uint64_t oop);
