/* A thread's registers, indexed by their DWARF numbers. `struct arch` says which number is which. */
#pragma once

#include "base/base.h"
#include "record_registers.h"

enum {
	MOST_REGISTERS = RECORD_REGISTERS
};

struct registers {
	uint64_t value[MOST_REGISTERS];
	uint64_t known; /* a bit for each; /proc gives only sp, ip and the system call's arguments */
};

#define ALL_REGISTERS ((1ULL << MOST_REGISTERS) - 1)

static inline bool register_is_known(const struct registers *registers, int number)
{
	return registers->known & 1ULL << number;
}

/* The top of a thread's stack, as a probe copied it. The bytes are discarded after unwinding. */
struct stack_capture {
	struct registers registers;
	const void *bytes; /* from the stack pointer up */
	size_t size;
	/* If not 0, the stack is to show this address as its innermost frame. That serves for an earlier call
	 * from the same caller, whose own stack was not copied. */
	uint64_t shown_address;
};
