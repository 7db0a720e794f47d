/* What bpf/libc.bpf.c and user space share: the addresses that the probes are given, and the records that
 * they send. A *site* is a probed place in libc: the end of ptmalloc's initialisation, or one of the
 * functions with which fork() takes and releases malloc's locks. The *flag* is glibc's __malloc_initialized.
 * It is *three-state* (-1, 0, 1) in the builds that can leak those locks. */
#pragma once

#include "record_registers.h"

enum libc_site {
	SITE_INIT_DONE,
	SITE_LOCK,
	SITE_UNLOCK,
	SITE_UNLOCK_CHILD,
	LIBC_SITES
};

enum {
	LIBC_RING_BYTES = 2 << 20,
	LIBC_STATE_ENTRIES = 4096,
	STACK_PIECE = 512,
	STACK_PIECES = 6
};

/* Addresses in the ELF file. */
struct libc_addresses {
	__u64 sites[LIBC_SITES];
	__u64 branches_on_flag[LIBC_SITES];
	__u64 flag;
	__u64 list_lock;
	__u64 fork_depth; /* of glibc's count of nested forks; 0 if this build has none */
	__u64 three_state;
};

/* The allocator's state at the moment when a thread passed a site. */
struct libc_reading {
	__u64 time; /* 0 if there is no reading */
	int flag;
	int lock_word;
	__u32 skipped; /* the function returns early */
};

/* Identifies a process: its pid in our namespace, and its start time in hundredths of a second. */
struct process_key {
	__u64 pid;
	__u64 start;
};
#define PROCESS_KEY_UNIT 10000000

struct libc_thread {
	int pid;
	int tid;
	char program[16];
	__u64 start;
	__u64 execs;
};

/* The end of a process that had run an unlock without its lock. It shares a ring with `struct libc_record`,
 * and is told from that by its size. */
struct libc_exit_record {
	struct libc_thread thread;
	__u64 time;
	__u64 status; /* as wait() gives it */
};

struct libc_record {
	struct libc_thread thread;
	enum libc_site site;
	__u32 stack_size;
	struct libc_reading reading;
	struct libc_reading lock; /* at the same fork's SITE_LOCK, unless already reported */
	/* SITE_LOCK's address in the process. With this as its innermost frame, `stack` is the one that took
	 * the lock. */
	__u64 lock_site;
	__u64 registers[RECORD_REGISTERS]; /* in DWARF's order */
	char stack[STACK_PIECES * STACK_PIECE];
};
