/* The records that describe threads, timers and open files. A task_record is one thread at one *look* (a pass
 * over all threads), as the BPF iterator or /proc gives it. */
#pragma once

#include "record_registers.h"

enum task_state {
	TASK_IS_RUNNING,
	TASK_IS_WAITING, /* asleep, and a signal would wake it */
	TASK_IS_BLOCKED, /* asleep, and no signal would wake it: D state */
	TASK_IS_STOPPED,
	TASK_IS_DEAD
};

enum {
	/* PF_EXITING, PF_DUMPCORE and PF_SIGNALED: it has left its last system call for good. */
	TASK_FLAGS_ENDING = 0x4 | 0x200 | 0x400,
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
	__s64 at; /* the next expiry; 0 while a repeating timer waits to be armed again */
	__s64 interval;
};

/* The open file description behind a descriptor. */
struct open_file_record {
	__u64 address;
	__s64 references;
	__u32 readers; /* of a pipe: how many open file descriptions can read it, and how many can write */
	__u32 writers;
	__u32 table_users; /* how many threads share the descriptor table */
	__u8 never_read;   /* of a pipe */
	__u8 never_written;
};

struct task_record {
	int pid;
	int tid;
	int parent;
	int ns_pid;
	int ns_tid;
	int syscall;      /* -1 if it is not in a system call */
	int tracer;       /* the pid of the process that ptraces it, or 0 */
	__u32 table_size; /* the capacity of its descriptor table */
	__u32 flags;
	__u8 state;
	__u8 namespace_depth;
	__u8 is_32_bit;
	__u8 has_socket_timeout;
	__u8 is_frozen;
	__u8 is_killable;
	__u8 in_iowait;
	__u8 is_subreaper;
	__u8 has_unread_timers;
	char name[16];
	__u64 start; /* on CLOCK_BOOTTIME */
	__u64 execs;
	__u64 switches;
	__u64 last_arrival; /* when it last got a CPU, on the scheduler's clock; 0 if unknown */
	__s64 alarm_at;
	__s64 alarm_interval;
	__u64 task;            /* the kernel address of its task_struct */
	__u64 files;           /* the kernel address of its descriptor table */
	__u64 registers_known; /* a bit for each */
	__u64 registers[RECORD_REGISTERS];
};
