/* What the probes on a libc are told, and what they tell. */
#pragma once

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
	__u64 fork_depth; /* 0 if this build keeps none */
	__u64 three_state;
};

/* The allocator's state as a thread passed a site. */
struct libc_reading {
	__u64 time; /* 0 if there is none */
	int flag;
	int lock_word;
	__u32 skipped; /* the function returns early */
};

/* A process: its pid in our namespace, and its start in hundredths of a second. */
struct process_key {
	__u64 pid;
	__u64 start;
};
#define PROCESS_KEY_UNIT 10000000

struct libc_record {
	enum libc_site site;
	int pid;
	int tid;
	__u32 stack_size;
	char program[16];
	__u64 start;
	__u64 execs;
	struct libc_reading reading;
	struct libc_reading lock; /* of the same fork, unless that was told already */
	__u64 lock_site;          /* with it as ip, the stack is the one that took the lock */
	__u64 registers[17];      /* in DWARF's order */
	char stack[STACK_PIECES * STACK_PIECE];
};
