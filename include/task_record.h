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

enum {
	MOST_TIMER_RECORDS = 2048
};

/* An armed POSIX timer. */
struct timer_record {
	int pid;
	int id;
	__s64 at; /* 0 between two rounds */
	__s64 interval;
};

/* The open file description behind a descriptor. */
struct open_file_record {
	__u64 address;
	__s64 references;
	__u32 readers; /* of a pipe: its descriptions that can read, and that can write */
	__u32 writers;
	__u32 table_users; /* the threads that share the table of descriptors */
};

struct task_record {
	int pid;
	int tid;
	int parent;
	int ns_pid;
	int ns_tid;
	int syscall;      /* -1 outside one */
	int tracer;       /* a thread of the process that traces it, or 0 */
	__u32 table_size; /* the room in its table of descriptors */
	__u32 flags;
	__u32 registers_known;
	__u8 state;
	__u8 namespace_depth;
	__u8 is_32_bit;
	__u8 has_socket_timeout;
	__u8 is_frozen;
	__u8 is_subreaper;
	__u8 has_unread_timers;
	char name[16];
	__u64 start; /* on CLOCK_BOOTTIME */
	__u64 execs;
	__u64 switches;
	__u64 last_arrival; /* on the scheduler's clock; 0 if unknown */
	__s64 alarm_at;
	__s64 alarm_interval;
	__u64 files;         /* the kernel's address of that table */
	__u64 registers[17]; /* in DWARF's order */
};
