#include "arch/arm64/arm64.h"

#include <elf.h>

#include "arch/arm64/registers.h"

const struct arch arch_arm64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.relative_relocation = R_AARCH64_RELATIVE,
	.register_count = ARM64_REGISTERS,
	.stack_pointer = ARM64_SP,
	.instruction_pointer = ARM64_PC,
	.frame_pointer = ARM64_FP,
	.link_register = ARM64_LR,
	.missed_callee_saved = -1,
	.perf_registers = (const int[ARM64_REGISTERS]){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
	.pointer_tag = 0xffULL << 56,
	.signs_return_addresses = true,
	/* Here `struct pthread` has no pointer to itself. But `specific[0]` points into it, so that one pair
         * is given twice. */
	.thread_block = {.tid = 0xd0,
                         .robust_list = 0xe0,
                         .own_pointers = {{0x310, 0x110}, {0x310, 0x110}},
                         .alignment = 16,
                         .size = 0x6f0,
                         .musl_tid = 0x20},
	.hotspot = {.position = 72, .entry_wrapper = 64},
	.syscalls = &arm64_syscalls,
	.compat_syscalls = &arm_syscalls,
	.step_decoder = &arm64_step_decoder,
	.frame_code = &arm64_frame_code,
	.kernel_map = arm64_kernel_map,
	.core = &arm64_core_layout,
};
