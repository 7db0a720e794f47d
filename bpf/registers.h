/* Copies x86-64 user registers into an array indexed by DWARF register number, as the unwinder needs them. */
#pragma once

#include "vmlinux.h"

static __always_inline void registers_in_dwarf_order(__u64 *to, const struct pt_regs *from)
{
	to[0] = from->ax, to[1] = from->dx, to[2] = from->cx, to[3] = from->bx;
	to[4] = from->si, to[5] = from->di, to[6] = from->bp, to[7] = from->sp;
	to[8] = from->r8, to[9] = from->r9, to[10] = from->r10, to[11] = from->r11;
	to[12] = from->r12, to[13] = from->r13, to[14] = from->r14, to[15] = from->r15;
	to[16] = from->ip;
}
