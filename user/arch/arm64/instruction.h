/* The fields of arm64 instructions, by the encodings in Arm's Architecture Reference Manual. They are decoded
 * here because capstone 4 knows neither the atomic instructions of Armv8.1 nor pointer authentication. */
#pragma once

#include "arch/code.h"

#define SVC 0xd4000001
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

/* adr or adrp. */
static inline bool is_relative_address(uint32_t word)
{
	return matches(word, 0x1f000000, 0x10000000);
}

uint64_t arm64_relative_address(uint32_t word, uint64_t address);

/* The effect of a call, jump, branch or return, with the target if it is direct. Else CODE_OTHER. */
struct code_step arm64_flow(uint32_t word, uint64_t address);

/* What an instruction does to memory. */
struct memory_access {
	enum code_effect effect; /* CODE_OTHER if it is no load or store, or of a form that is not decoded */
	int base;                /* register */
	int value;               /* the general register that it loads or stores alone; else -1 */
	bool has_index;          /* so the address is not `base` plus `offset` */
	bool moves_base;
	int64_t offset;
	uint8_t width;
	bool is_exclusive; /* the load or the store of a load-link/store-conditional loop */
	bool tries_lock;
};

struct memory_access arm64_access(uint32_t word);

/* A bit for each of x0 to x30 that the instruction may change. For a call, those that the callee may. */
uint32_t arm64_written_registers(uint32_t word);

/* Returns how many it read. */
size_t arm64_read_instructions(const struct code_image *image, uint64_t address, uint32_t *words,
                               size_t count);

/* If an entry of the PLT begins at the address, the slot that it jumps through; else 0. */
uint64_t arm64_plt_slot(const struct code_image *image, uint64_t address);
