/* The parts that make up the `struct arch` of x86-64. */
#pragma once

#include "arch/arch.h"

extern const struct syscall_abi x86_64_syscalls, i386_syscalls;
extern const struct step_decoder_ops x86_64_step_decoder;
extern const struct frame_code_ops x86_64_frame_code;
extern const struct core_layout x86_64_core_layout;
struct kernel_map x86_64_kernel_map(struct kernel_samples samples);
