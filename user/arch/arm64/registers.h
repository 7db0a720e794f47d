/* DWARF's numbers for the registers of arm64, which are also their order in the kernel's `struct pt_regs` and
 * in perf's samples. x0 to x30 are 0 to 30. */
#pragma once

enum {
	ARM64_FP = 29,
	ARM64_LR = 30,
	ARM64_SP = 31,
	ARM64_PC = 32,
	ARM64_REGISTERS
};
