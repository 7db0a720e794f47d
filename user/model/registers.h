#pragma once

#include "base/base.h"

/* In DWARF's order for x86-64. */
enum {
	REGISTER_AX,
	REGISTER_DX,
	REGISTER_CX,
	REGISTER_BX,
	REGISTER_SI,
	REGISTER_DI,
	REGISTER_BP,
	REGISTER_SP,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_R10,
	REGISTER_R11,
	REGISTER_R12,
	REGISTER_R13,
	REGISTER_R14,
	REGISTER_R15,
	REGISTER_IP,
	REGISTERS
};

struct registers {
	uint64_t value[REGISTERS];
	uint32_t known; /* a bit for each; /proc gives only sp, ip and the system call's arguments */
};

#define ALL_REGISTERS ((1U << REGISTERS) - 1)

/* The top of a thread's stack at a probe. It is unwound and then dropped. */
struct stack_capture {
	struct registers registers;
	const void *bytes; /* from the stack pointer up */
	size_t size;
};
