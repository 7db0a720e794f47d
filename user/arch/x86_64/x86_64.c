#include "arch/x86_64/x86_64.h"

#include <elf.h>

#include "arch/x86_64/registers.h"

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.relative_relocation = R_X86_64_RELATIVE,
	.register_count = X86_64_REGISTERS,
	.stack_pointer = REGISTER_SP,
	.instruction_pointer = REGISTER_IP,
	.frame_pointer = REGISTER_BP,
	.link_register = -1,
	/* libdw's default rules preserve register 0, rax, where rbx is meant. */
	.missed_callee_saved = REGISTER_BX,
	.perf_registers =
		(const int[X86_64_REGISTERS]){0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	.thread_block = {.tid = 0x2d0,
                         .robust_list = 0x2e0,
                         .own_pointers = {{0, 0}, {0x10, 0}},
                         .alignment = 64,
                         .size = 0x900,
                         .musl_tid = 0x30},
	.hotspot = {.position = 64, .entry_wrapper = 48},
	.syscalls = &x86_64_syscalls,
	.compat_syscalls = &i386_syscalls,
	.step_decoder = &x86_64_step_decoder,
	.frame_code = &x86_64_frame_code,
	.kernel_map = x86_64_kernel_map,
	.core = &x86_64_core_layout,
};
