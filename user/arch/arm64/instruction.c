#include "arch/arm64/instruction.h"

#include "arch/arm64/registers.h"

enum {
	CALL_CLOBBERS = ((1U << 19) - 1) | 1U << ARM64_LR,
	PLT_REGISTER = 17,
	LONGEST_PLT_ENTRY = 6 /* bti, adrp, ldr, add, autia1716, br */
};

uint64_t arm64_relative_address(uint32_t word, uint64_t address)
{
	int64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);

	return word >> 31 ? (address & ~0xfffULL) + distance * 0x1000 : address + distance;
}

struct code_step arm64_flow(uint32_t word, uint64_t address)
{
	struct code_step step = {.address = address, .length = INSTRUCTION_SIZE};

	if (matches(word, 0x7c000000, 0x14000000)) { /* b, bl */
		step.effect = word >> 31 ? CODE_CALL : CODE_JUMP;
		step.target = address + signed_bits(word, 0, 26) * INSTRUCTION_SIZE;
	} else if (matches(word, 0xff000000, 0x54000000) ||
	           matches(word, 0x7e000000, 0x34000000)) { /* b.cond, cbz */
		step.effect = CODE_BRANCH;
		step.target = address + signed_bits(word, 5, 19) * INSTRUCTION_SIZE;
	} else if (matches(word, 0x7e000000, 0x36000000)) { /* tbz */
		step.effect = CODE_BRANCH;
		step.target = address + signed_bits(word, 5, 14) * INSTRUCTION_SIZE;
	} else if (matches(word, 0xfe9f0000, 0xd61f0000)) { /* br, blr, ret, and their authenticating forms */
		step.effect = bits(word, 22, 1) ? CODE_RETURN : bits(word, 21, 1) ? CODE_CALL : CODE_JUMP;
	}
	return step;
}

static bool is_load_or_store(uint32_t word)
{
	return matches(word, 0x0a000000, 0x08000000);
}

static bool is_of_vectors(uint32_t word)
{
	return bits(word, 26, 1);
}

/* ldr and str of every size. */
static bool is_single(uint32_t word)
{
	return matches(word, 0x3b000000, 0x39000000) || matches(word, 0x3b200000, 0x38000000) ||
	       matches(word, 0x3b200c00, 0x38200800);
}

static bool is_pair(uint32_t word)
{
	return matches(word, 0x3a000000, 0x28000000);
}

/* ldxr, stxr, ldar, stlr and cas. */
static bool is_ordered(uint32_t word)
{
	return matches(word, 0x3f000000, 0x08000000);
}

/* swp, ldadd and their kin, and ldapr. */
static bool is_atomic_operation(uint32_t word)
{
	return matches(word, 0x3f200c00, 0x38200000);
}

static void decode_single(uint32_t word, struct memory_access *access)
{
	unsigned operation = bits(word, 22, 2);

	if (is_of_vectors(word)) {
		access->width = operation & 2 ? 16 : access->width;
		access->value = -1;
		operation &= 1;
	} else if (access->width == sizeof(uint64_t) && operation > 1) { /* a prefetch */
		return;
	}
	access->effect = operation ? CODE_READ : CODE_STORE;
	access->moves_base = matches(word, 0x01200400, 0x400);
	if (bits(word, 24, 1))
		access->offset = (int64_t)bits(word, 10, 12) * access->width;
	else if (bits(word, 21, 1))
		access->has_index = true;
	else if (bits(word, 10, 2) != 1) /* that form adds the offset only afterwards */
		access->offset = signed_bits(word, 12, 9);
}

static void decode_pair(uint32_t word, struct memory_access *access)
{
	int each = 4 << (is_of_vectors(word) ? bits(word, 30, 2) : bits(word, 31, 1));

	access->effect = bits(word, 22, 1) ? CODE_READ : CODE_STORE;
	access->value = -1;
	access->width = 2 * each;
	access->moves_base = bits(word, 23, 1);
	access->offset = bits(word, 23, 2) == 1 ? 0 : signed_bits(word, 15, 7) * each;
}

static void decode_ordered(uint32_t word, struct memory_access *access)
{
	bool is_swap = bits(word, 21, 1) && (bits(word, 23, 1) || !bits(word, 31, 1));

	access->effect = is_swap ? CODE_TAKE : bits(word, 22, 1) ? CODE_READ : CODE_STORE;
	access->tries_lock = is_swap;
	access->is_exclusive = !is_swap && !bits(word, 23, 1);
}

static void decode_atomic_operation(uint32_t word, struct memory_access *access)
{
	enum {
		LDSET = 3,
		SWP = 8,
		LDAPR = 12
	};
	unsigned operation = bits(word, 12, 4);

	access->effect = operation == LDAPR ? CODE_READ : CODE_RELEASE;
	access->tries_lock = operation == SWP || operation == LDSET;
}

struct memory_access arm64_access(uint32_t word)
{
	struct memory_access access = {.base = (int)bits(word, 5, 5),
	                               .value = (int)bits(word, 0, 5),
	                               .width = 1 << bits(word, 30, 2)};

	if (is_single(word))
		decode_single(word, &access);
	else if (is_pair(word))
		decode_pair(word, &access);
	else if (is_ordered(word))
		decode_ordered(word, &access);
	else if (is_atomic_operation(word))
		decode_atomic_operation(word, &access);
	return access;
}

static uint32_t register_at(uint32_t word, int lowest)
{
	return 1U << bits(word, lowest, 5) & ~(1U << ZERO_REGISTER);
}

static uint32_t written_by_access(uint32_t word)
{
	uint32_t first = register_at(word, 0), base = register_at(word, 5), second = register_at(word, 10),
		 source = register_at(word, 16);
	struct memory_access access = arm64_access(word);
	bool loads = access.effect == CODE_READ && !is_of_vectors(word);

	if (is_single(word) || is_pair(word))
		return (loads ? first : 0) | (loads && is_pair(word) ? second : 0) |
		       (access.moves_base ? base : 0);
	if (is_atomic_operation(word) || matches(word, 0x3b000000, 0x18000000)) /* or a load of a literal */
		return is_of_vectors(word) ? 0 : first;
	if (!is_ordered(word))
		return first | base | source;
	/* casp writes two registers. A store-exclusive puts its status where cas has its old value. */
	if (access.effect == CODE_TAKE && !bits(word, 23, 1))
		return source | source << 1;
	return loads ? first | second : source;
}

uint32_t arm64_written_registers(uint32_t word)
{
	if (arm64_flow(word, 0).effect == CODE_CALL)
		return CALL_CLOBBERS;
	if (is_load_or_store(word))
		return written_by_access(word);
	if (matches(word, 0xff000000, 0xd4000000)) /* svc */
		return 1;
	if (matches(word, 0x1c000000, 0x14000000)) /* of the branch and system instructions, only mrs */
		return matches(word, 0xffe00000, 0xd5200000) ? register_at(word, 0) : 0;
	if (matches(word, 0x1fe00000, 0x1a400000)) /* ccmp */
		return 0;
	/* Of the floating-point and vector instructions, only conversions to integers, fmov, umov and smov.
	 */
	if (matches(word, 0x0e000000, 0x0e000000) && !matches(word, 0x5f20fc00, 0x1e200000) &&
	    !matches(word, 0x5f200000, 0x1e000000) && !matches(word, 0xbfe0ec00, 0x0e002c00))
		return 0;
	return register_at(word, 0);
}

size_t arm64_read_instructions(const struct code_image *image, uint64_t address, uint32_t *words,
                               size_t count)
{
	if (address % INSTRUCTION_SIZE)
		return 0;
	return image->read(image->file, address, words, count * INSTRUCTION_SIZE) / INSTRUCTION_SIZE;
}

uint64_t arm64_plt_slot(const struct code_image *image, uint64_t address)
{
	uint32_t words[LONGEST_PLT_ENTRY] = {};
	size_t count = arm64_read_instructions(image, address, words, ARRAY_SIZE(words));
	size_t first = is_hint(words[0]), last = first + 3 + is_hint(words[first + 3]);
	struct memory_access load = arm64_access(words[first + 1]);

	if (last >= count || !is_relative_address(words[first]) || load.effect != CODE_READ ||
	    load.base != (int)bits(words[first], 0, 5) || load.value != PLT_REGISTER ||
	    words[last] != (0xd61f0000 | PLT_REGISTER << 5))
		return 0;
	return arm64_relative_address(words[first], address + first * INSTRUCTION_SIZE) + load.offset;
}
