/* Works out which addresses the registers hold before each instruction of a function. No arm64 instruction
 * names a variable: its address is built from a page and one or two offsets, often far apart in the code. A
 * value counts only if it is the same on every path to the instruction. */
#pragma once

#include "arch/arm64/instruction.h"

#define VALUE_UNKNOWN UINT64_MAX
#define VALUE_ONE (UINT64_MAX - 1) /* the number, which is no address */

struct function_code {
	uint64_t start;
	const uint32_t *words;
	size_t count;
};

struct pointers;

/* Free the result with free(). */
struct pointers *pointers_trace(const struct function_code *code);
/* A register's value before the instruction with this index. */
uint64_t pointers_value(const struct pointers *pointers, size_t index, int number);
/* The address that the instruction completes, if it is adr or adds a constant to an address; else 0. */
uint64_t pointers_formed(const struct pointers *pointers, const struct function_code *code, size_t index);

static inline bool value_is_address(uint64_t value)
{
	return value <= INT64_MAX;
}
