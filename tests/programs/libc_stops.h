/* What force_init_race.c needs of the processor: to find malloc's initialisation flag, and to stop a thread
 * just before and just after the system call in fork(). */
#pragma once

#include "program.h"

#include <sys/syscall.h>
#include <ucontext.h>

/* The first runs once fork() has been through its lock function. The second, if set, then runs in the parent
 * before the unlock function. */
static void (*before_clone)(void), (*after_clone)(void);
static pid_t parent;

/* Whether an int with the value -1 lies there. Only a system call can try an address safely. */
static bool holds_minus_one(uintptr_t address)
{
	int probe[2], value = 0;

	must(!pipe(probe));
	if (address % sizeof(value) == 0 && write(probe[1], (const void *)address, sizeof(value)) > 0)
		must(read(probe[0], &value, sizeof(value)) == sizeof(value));
	close(probe[0]);
	close(probe[1]);
	return value == -1;
}

#ifdef __x86_64__

enum {
	TRAP_FLAG = 0x100,
	PROLOGUE = 64,
	NEAREST_DATA = 4096
};

/* The function begins by reading the flag, which is still -1: try each four bytes as its displacement. */
static uintptr_t flag_read_by(const char *code)
{
	for (int at = 0; at < 2 * PROLOGUE; at++) {
		int32_t displacement;
		const char *end = code + at / 2 + sizeof(displacement);
		uintptr_t target;

		memcpy(&displacement, end - sizeof(displacement), sizeof(displacement));
		target = (uintptr_t)end + at % 2 + displacement; /* a comparison has one more byte */
		if (displacement > NEAREST_DATA && holds_minus_one(target))
			return target;
	}
	return 0;
}

/* glibc 2.41 blocks signals just before the clone, and a step would then be fatal. */
static bool is_about_to_clone(const greg_t *registers)
{
	return !memcmp((const void *)registers[REG_RIP], "\x0f\x05", 2) &&
	       (registers[REG_RAX] == SYS_clone || registers[REG_RAX] == SYS_rt_sigprocmask);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	must(signal == info->si_signo);
	if (before_clone) {
		if (!is_about_to_clone(registers))
			return;
		before_clone();
		before_clone = NULL;
		if (after_clone)
			return;
	} else if (syscall(SYS_getpid) == parent) {
		after_clone();
	}
	registers[REG_EFL] &= ~TRAP_FLAG;
}

/* The thread steps itself from here on. */
static inline void stop_in_next_fork(void)
{
	/* Below the red zone. */
	__asm__ volatile("sub $128, %%rsp; pushfq; orq %0, (%%rsp); popfq; add $128, %%rsp"
	                 :
	                 : "i"(TRAP_FLAG)
	                 : "memory", "cc");
}

#else

enum {
	PROLOGUE = 16, /* instructions */
	BREAKPOINT = 0xd4200000,
	SVC = 0xd4000001
};

/* The function begins by reading the flag, which is still -1, with adrp, perhaps add, and ldr. */
static uintptr_t flag_read_by(const char *code)
{
	uintptr_t pointers[32] = {0};

	for (const uint32_t *at = (const void *)code; at < (const uint32_t *)code + PROLOGUE; at++) {
		uintptr_t base = pointers[*at >> 5 & 31], offset = *at >> 10 & 0xfff;

		if ((*at & 0x9f000000) == 0x90000000)
			pointers[*at & 31] =
				((uintptr_t)at / 4096 + (*at >> 5 & 0x7ffff) * 4 + (*at >> 29 & 3)) * 4096;
		else if ((*at & 0xffc00000) == 0x91000000)
			pointers[*at & 31] = base + offset;
		else if ((*at & 0xffc00000) == 0xb9400000 && holds_minus_one(base + 4 * offset))
			return base + 4 * offset;
	}
	return 0;
}

/* A thread cannot step itself on arm64, so this sets breakpoints, in the process's own copy of the page. */
static uint32_t replaced;

static void replace_instruction(const uint32_t *at, uint32_t instruction)
{
	int memory = open("/proc/self/mem", O_WRONLY);

	replaced = *at;
	must(pwrite(memory, &instruction, sizeof(instruction), (off_t)at) == sizeof(instruction));
	close(memory);
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	const uint32_t *at = (const void *)((ucontext_t *)context)->uc_mcontext.pc;

	must(signal == info->si_signo);
	replace_instruction(at, replaced);
	if (before_clone) {
		before_clone();
		before_clone = NULL;
		if (after_clone)
			replace_instruction(at + 1, BREAKPOINT);
	} else if (syscall(SYS_getpid) == parent) {
		after_clone();
	}
}

/* Up to glibc 2.33 the system call is in fork() itself. Later it is in _Fork(), which may block signals
 * first, so the stop is at that function's entry. */
pid_t _Fork(void) __attribute__((weak));
pid_t __libc_fork(void);

static inline void stop_in_next_fork(void)
{
	const uint32_t *at = (const void *)_Fork, number_of_clone = 0xd2800008 | SYS_clone << 5;

	if (!at) {
		for (at = (const void *)__libc_fork; *at != number_of_clone;)
			at++;
		while (*at != SVC)
			at++;
	}
	replace_instruction(at, BREAKPOINT);
}

#endif
