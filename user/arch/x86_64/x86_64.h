/* The parts of x86-64's table. */
#pragma once

#include "arch/arch.h"

extern const struct syscall_abi x86_64_syscalls, i386_syscalls;
extern const struct step_decoder_ops x86_64_step_decoder;
extern const struct frame_code_ops x86_64_frame_code;
