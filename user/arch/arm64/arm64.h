/* The parts that make up the `struct arch` of arm64. */
#pragma once

#include "arch/arch.h"

extern const struct syscall_abi arm64_syscalls, arm_syscalls;
extern const struct step_decoder_ops arm64_step_decoder;
extern const struct frame_code_ops arm64_frame_code;
extern const struct core_layout arm64_core_layout;
struct kernel_map arm64_kernel_map(struct kernel_samples samples);
