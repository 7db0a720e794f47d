/* What the saved user registers mean on x86-64. Each processor has a file with the same names in it, and the
 * build picks one. */
#pragma once

#include "vmlinux.h"

enum {
	USER_REGISTERS = 17,
	FLAG_ZERO = 1 << 6,
	FLAG_NEGATIVE = 1 << 7,
	USER_CODE_64 = 0x33,
	USER_CODE_32 = 0x23,
	USER_DATA = 0x2b,
	NO_SUCH_CALL = -38, /* ax holds -ENOSYS from a call's entry until its return */
	REGISTER_PLACES = 4
};

enum {
	CALL_READ = 0,
	CALL_WRITE = 1,
	CALL_READV = 19,
	CALL_WRITEV = 20,
	CALL_SENDFILE = 40,
	CALL_CONNECT = 42,
	CALL_ACCEPT = 43,
	CALL_SENDTO = 44,
	CALL_RECVFROM = 45,
	CALL_SENDMSG = 46,
	CALL_RECVMSG = 47,
	CALL_SPLICE = 275,
	CALL_ACCEPT4 = 288,
	CALL_RECVMMSG = 299,
	CALL_SENDMMSG = 307,
	CALL_PREADV2 = 327,
	CALL_PWRITEV2 = 328
};

/* One of the offsets in the kernel's stack at which the user registers may lie. They are at its top, but its
 * size and padding depend on the kernel's build. */
static __always_inline __u32 registers_place(int index)
{
	return (16384 << index / 2) - index % 2 * 16 - sizeof(struct pt_regs);
}

/* Copies them into an array indexed by DWARF register number, as the unwinder needs them. */
static __always_inline void registers_in_dwarf_order(__u64 *to, const struct pt_regs *from)
{
	to[0] = from->ax, to[1] = from->dx, to[2] = from->cx, to[3] = from->bx;
	to[4] = from->si, to[5] = from->di, to[6] = from->bp, to[7] = from->sp;
	to[8] = from->r8, to[9] = from->r9, to[10] = from->r10, to[11] = from->r11;
	to[12] = from->r12, to[13] = from->r13, to[14] = from->r14, to[15] = from->r15;
	to[16] = from->ip;
}

static __always_inline __u64 instruction_pointer(const struct pt_regs *registers)
{
	return registers->ip;
}

static __always_inline __u64 processor_flags(const struct pt_regs *registers)
{
	return registers->flags;
}

static __always_inline bool is_64_bit(const struct pt_regs *registers)
{
	return (__u16)registers->cs == USER_CODE_64 && (__u16)registers->ss == USER_DATA;
}

static __always_inline bool is_32_bit(const struct pt_regs *registers)
{
	return (__u16)registers->cs == USER_CODE_32;
}

/* Negative outside a system call. */
static __always_inline int call_number(const struct pt_regs *registers)
{
	return (int)registers->orig_ax;
}

/* For a frozen thread whose call_number() is negative: the call that it will begin again, or -1. */
static __always_inline int forgotten_call(const struct pt_regs *registers)
{
	return -1;
}

/* One of the first four. */
static __always_inline __u64 call_argument(const struct pt_regs *registers, int index)
{
	return index == 0   ? registers->di
	       : index == 1 ? registers->si
	       : index == 2 ? registers->dx
	                    : registers->r10;
}

static __always_inline __u32 first_argument_32(const struct pt_regs *registers)
{
	return registers->bx;
}

static __always_inline bool call_has_returned(const struct pt_regs *registers)
{
	return (long)registers->ax != NO_SUCH_CALL;
}
