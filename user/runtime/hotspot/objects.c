#include "runtime/hotspot/objects.h"

#include "base/text.h"

enum {
	DEEPEST_CLASS = 32,
	MOST_FIELDS = 1024,
	IS_STATIC = 0x8,
	ARRAY_HEADER = 4, /* of HotSpot's own arrays of small numbers: their length */
	COMPACT_KLASS_SHIFT = 42,
	FORWARDED = 3, /* the low bits of the header of an object that Shenandoah has copied */
	/* A field's flags say which further numbers follow them. */
	FIELD_EXTRAS = 1 << 0 | 1 << 2 | 1 << 4
};

struct klass {
	const char *name;
	bool has_fields;
	struct table fields; /* the offset of each that it declares itself */
};

struct java java_begin(struct reading *reading, const struct hotspot_layout *layout)
{
	struct memory *memory = &reading->memory;

	return (struct java){reading,
	                     memory,
	                     &memory->arena,
	                     layout,
	                     memory_byte(memory, layout->compresses_oops),
	                     memory_byte(memory, layout->compresses_klasses),
	                     memory_byte(memory, layout->has_compact_headers),
	                     memory_byte(memory, layout->uses_shenandoah),
	                     memory_byte(memory, layout->uses_z),
	                     memory_word(memory, layout->oop_base),
	                     memory_word(memory, layout->klass_base),
	                     memory_byte(memory, layout->oop_shift) % 32,
	                     .klass_shift = memory_byte(memory, layout->klass_shift) % 32};
}

/* A byte below 192 ends the number. From 20 on, no byte is 0. */
uint32_t java_next_number(struct java *java, uint64_t *address)
{
	uint32_t number = 0;

	for (int shift = 0; shift <= 24; shift += 6) {
		uint32_t byte = memory_byte(java->memory, (*address)++);

		number += (byte - (byte && java->at->release >= 20)) << shift;
		if (byte < 192)
			break;
	}
	return number;
}

static char *symbol_at(struct java *java, struct arena *arena, uint64_t symbol)
{
	return memory_text(java->memory, arena, symbol + java->at->symbol_body,
	                   memory_number(java->memory, symbol + java->at->symbol_length, 2));
}

const char *java_constant(struct java *java, uint64_t pool, uint64_t index)
{
	return symbol_at(java, java->reading->arena, java_word(java, pool, java->at->pool_size + 8 * index));
}

static struct klass *klass_at(struct java *java, uint64_t address)
{
	struct klass *klass = table_get_number(&java->klasses, address);
	char *name;

	if (klass || !address || !memory_spend(java->memory, 256))
		return klass;
	name = symbol_at(java, java->reading->arena, java_word(java, address, java->at->klass_name));
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	klass = arena_new(java->scratch, struct klass);
	klass->name = name;
	table_set_number(java->scratch, &java->klasses, address, klass);
	return klass;
}

const char *java_klass_name(struct java *java, uint64_t klass)
{
	const struct klass *known = klass_at(java, klass);

	return known ? known->name : "";
}

uint64_t java_mirror_of(struct java *java, uint64_t klass)
{
	uint64_t mirror = java_word(java, klass, java->at->klass_mirror);

	return java->at->release >= 10 ? memory_word(java->memory, mirror) : mirror;
}

uint64_t java_klass_of(struct java *java, uint64_t oop)
{
	uint64_t narrow;

	if (!oop || java->hides_objects)
		return 0;
	if (!java->compresses_klasses)
		return java_word(java, oop, 8);
	narrow = java->has_compact_headers ? java_word(java, oop, 0) >> COMPACT_KLASS_SHIFT
	                                   : (uint32_t)java_int(java, oop, 8);
	return narrow ? java->klass_base + (narrow << java->klass_shift) : 0;
}

const char *java_class_name(struct java *java, uint64_t oop)
{
	return java_klass_name(java, java_klass_of(java, oop));
}

bool java_is(struct java *java, uint64_t oop, const char *class_name)
{
	uint64_t klass = java_klass_of(java, oop);

	for (int i = 0; klass && i < DEEPEST_CLASS;
	     i++, klass = java_word(java, klass, java->at->klass_super))
		if (text_is(java_klass_name(java, klass), class_name))
			return true;
	return false;
}

uint64_t java_oop_at(struct java *java, uint64_t address)
{
	uint64_t oop = memory_number(java->memory, address, java->compresses_oops ? 4 : 8), header;

	if (oop && java->compresses_oops)
		oop = java->oop_base + (oop << java->oop_shift);
	header = java->uses_shenandoah ? memory_word(java->memory, oop) : 0;
	return header % 4 == FORWARDED && header > FORWARDED ? header - FORWARDED : oop;
}

static void add_field(struct java *java, struct klass *klass, uint64_t pool, uint32_t access, uint32_t name,
                      uint32_t offset)
{
	uint64_t symbol = java_word(java, pool, java->at->pool_size + 8 * (uint64_t)name);

	if (!(access & IS_STATIC) && memory_spend(java->memory, 128))
		table_set_string(java->scratch, &klass->fields, symbol_at(java, java->scratch, symbol),
		                 (void *)(uintptr_t)offset);
}

/* Up to 20 a field is six short numbers: access, name, signature, constant, and its offset times 4. */
static void read_field_array(struct java *java, struct klass *klass, uint64_t address, uint64_t pool)
{
	uint64_t first = java_word(java, address, java->at->klass_fields) + ARRAY_HEADER;
	uint64_t count = memory_number(java->memory, address + java->at->klass_field_count, 2);
	uint16_t field[6];

	for (uint64_t i = 0; i < MIN(count, MOST_FIELDS) &&
	                     memory_read(java->memory, first + i * sizeof(field), field, sizeof(field));
	     i++)
		add_field(java, klass, pool, field[0], field[1], (field[4] | (uint32_t)field[5] << 16) / 4);
}

/* From 21 two counts come first. A field is then its name, signature, offset, access and flags. */
static void read_field_stream(struct java *java, struct klass *klass, uint64_t address, uint64_t pool)
{
	uint64_t next = java_word(java, address, java->at->klass_field_stream) + ARRAY_HEADER;
	uint32_t count = java_next_number(java, &next), field[5];

	java_next_number(java, &next);
	for (uint32_t i = 0; i < MIN(count, MOST_FIELDS) && !memory_is_spent(java->memory); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(field); j++)
			field[j] = java_next_number(java, &next);
		for (int extra = __builtin_popcount(field[4] & FIELD_EXTRAS); extra; extra--)
			java_next_number(java, &next);
		add_field(java, klass, pool, field[3], field[0], field[2]);
	}
}

/* A subclass may have a field of the same name, so the one of the JDK's class, which is furthest up, counts.
 */
uint64_t java_field(struct java *java, uint64_t oop, const char *name)
{
	uint64_t address = java_klass_of(java, oop), offset = 0;
	struct klass *klass;

	for (int i = 0;
	     i < DEEPEST_CLASS && (klass = klass_at(java, address)) && *klass->name && *klass->name != '[';
	     i++) {
		if (!klass->has_fields)
			(java->at->klass_fields ? read_field_array : read_field_stream)(
				java, klass, address, java_word(java, address, java->at->klass_constants));
		klass->has_fields = true;
		offset = (uintptr_t)table_get_string(&klass->fields, name) ?: offset;
		address = java_word(java, address, java->at->klass_super);
	}
	return offset ? oop + offset : 0;
}

uint64_t java_member(struct java *java, uint64_t oop, const char *name)
{
	return java_oop_at(java, java_field(java, oop, name));
}

int32_t java_int_member(struct java *java, uint64_t oop, const char *name)
{
	return memory_int(java->memory, java_field(java, oop, name));
}

/* The elements follow the length. Before 23 they were aligned to 8 bytes. */
uint64_t java_elements(struct java *java, uint64_t array, uint32_t *ret_length)
{
	uint64_t length = java->has_compact_headers ? 8 : java->compresses_klasses ? 12 : 16;
	bool is_aligned = java->at->release < 23 ||
	                  (!java->compresses_oops && text_after(java_class_name(java, array), "[L"));

	*ret_length = array ? (uint32_t)java_int(java, array, length) : 0;
	return array + (is_aligned ? roundup(length + 4, 8) : length + 4);
}

const char *java_text(struct java *java, uint64_t oop)
{
	uint64_t coder = java_field(java, oop, "coder");
	size_t width = coder && !memory_byte(java->memory, coder) ? 1 : 2;
	uint32_t length;
	uint64_t first = java_elements(java, java_member(java, oop, "value"), &length);

	if (!text_is(java_class_name(java, oop), "java.lang.String"))
		return NULL;
	/* From 9 the array is of bytes, even if each character takes two. */
	return memory_wide_text(java->memory, java->reading->arena, first, coder ? length / width : length,
	                        width);
}
