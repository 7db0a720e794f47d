/* What the saved user registers mean on arm64. x86_64/registers.h says what each name is for. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>

enum {
	USER_REGISTERS = 33,
	FLAG_ZERO = 1U << 30,
	FLAG_NEGATIVE = 1U << 31,
	MODE_BITS = 0x1f,
	MODE_USER_64 = 0,
	MODE_USER_32 = 0x10,
	STACK_POINTER_32 = 13,
	REGISTER_PLACES = 3
};

enum {
	CALL_READ = 63,
	CALL_WRITE = 64,
	CALL_READV = 65,
	CALL_WRITEV = 66,
	CALL_SENDFILE = 71,
	CALL_SPLICE = 76,
	CALL_ACCEPT = 202,
	CALL_CONNECT = 203,
	CALL_SENDTO = 206,
	CALL_RECVFROM = 207,
	CALL_SENDMSG = 211,
	CALL_RECVMSG = 212,
	CALL_ACCEPT4 = 242,
	CALL_RECVMMSG = 243,
	CALL_SENDMMSG = 269,
	CALL_PREADV2 = 286,
	CALL_PWRITEV2 = 287
};

/* The kernel's stack has 16 KB, twice that with KASAN, and one whole page where pages have 64 KB. */
static __always_inline __u32 registers_place(int index)
{
	return (16384 << index) - bpf_core_type_size(struct pt_regs);
}

static __always_inline __u64 instruction_pointer(const struct pt_regs *registers)
{
	return registers->pc;
}

static __always_inline __u64 processor_flags(const struct pt_regs *registers)
{
	return registers->pstate;
}

static __always_inline bool is_64_bit(const struct pt_regs *registers)
{
	return (registers->pstate & MODE_BITS) == MODE_USER_64;
}

static __always_inline bool is_32_bit(const struct pt_regs *registers)
{
	return (registers->pstate & MODE_BITS) == MODE_USER_32;
}

static __always_inline int call_number(const struct pt_regs *registers)
{
	return registers->syscallno;
}

/* The kernel forgets the number before it freezes a thread. By then it has put the first argument back, so
 * that the call can begin again, and x8 still has the number. */
static __always_inline int forgotten_call(const struct pt_regs *registers)
{
	return is_64_bit(registers) && registers->regs[0] == registers->orig_x0 && registers->regs[8] < 1024
	               ? (int)registers->regs[8]
	               : -1;
}

/* The result replaces the first argument in x0. */
static __always_inline __u64 call_argument(const struct pt_regs *registers, int index)
{
	return index == 0 ? registers->orig_x0 : registers->regs[index];
}

static __always_inline __u32 first_argument_32(const struct pt_regs *registers)
{
	return registers->orig_x0;
}

/* False too for a call whose result equals its first argument, which nothing here tells apart. */
static __always_inline bool call_has_returned(const struct pt_regs *registers)
{
	return registers->regs[0] != registers->orig_x0;
}

static __always_inline void registers_in_dwarf_order(__u64 *to, const struct pt_regs *from)
{
	for (int i = 0; i < 31; i++)
		to[i] = from->regs[i];
	if (call_number(from) >= 0)
		to[0] = call_argument(from, 0);
	to[31] = is_32_bit(from) ? from->regs[STACK_POINTER_32] : from->sp;
	to[32] = from->pc;
}
