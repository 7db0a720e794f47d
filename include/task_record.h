/* One thread at one look, from the BPF iterator or from /proc. */
#pragma once

enum task_state {
	TASK_IS_RUNNING,
	TASK_IS_WAITING, /* and a signal would wake it */
	TASK_IS_BLOCKED, /* and none would: D state */
	TASK_IS_STOPPED,
	TASK_IS_DEAD
};

enum {
	TASK_FLAG_FORKED = 0x40,      /* PF_FORKNOEXEC */
	TASK_FLAG_KERNEL = 0x00200000 /* PF_KTHREAD */
};

struct task_record {
	int pid;
	int tid;
	int parent;
	int ns_pid;
	int ns_tid;
	int syscall; /* -1 outside one */
	int timer_id;
	__u32 flags;
	__u32 registers_known;
	__u8 state;
	__u8 namespace_depth;
	__u8 is_32_bit;
	__u8 has_socket_timeout;
	__u8 alarm_repeats;
	__u8 timer_repeats;
	char name[16];
	__u64 start; /* on CLOCK_BOOTTIME */
	__u64 execs;
	__u64 switches;
	__u64 last_arrival; /* on the scheduler's clock; 0 if unknown */
	__s64 alarm_at;
	__s64 timer_at;
	__u64 registers[17]; /* in DWARF's order */
};
