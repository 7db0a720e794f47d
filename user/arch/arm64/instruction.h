/* The fields of arm64 instructions, by the encodings in Arm's Architecture Reference Manual. They are decoded
 * here because capstone 4 knows neither the atomic instructions of Armv8.1 nor pointer authentication. */
#pragma once

#include "arch/code.h"

enum {
	INSTRUCTION_SIZE = 4,
	ZERO_REGISTER = 31 /* as a base, and in additions of a constant, this number means sp */
};

static inline uint32_t bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits(uint32_t word, int lowest, int count)
{
	int64_t sign = 1LL << (count - 1);

	return (bits(word, lowest, count) ^ sign) - sign;
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

/* nop, bti, and the forms of pointer authentication that older processors ignore. */
static inline bool is_hint(uint32_t word)
{
	return matches(word, 0xfffff01f, 0xd503201f);
}

static inline bool is_adrp(uint32_t word)
{
	return matches(word, 0x9f000000, 0x90000000);
}

/* The address that adr or adrp puts in its register. */
static inline uint64_t relative_address(uint32_t word, uint64_t address)
{
	int64_t distance = signed_bits(word, 5, 19) * 4 + bits(word, 29, 2);

	return is_adrp(word) ? (address & ~0xfffULL) + distance * 0x1000 : address + distance;
}

/* The effect, and for a direct call, jump or branch the target. CODE_OTHER for any other instruction. */
static inline struct code_step flow_of(uint32_t word, uint64_t address)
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
