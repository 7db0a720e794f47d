/* Processes and threads. A *look*, which is one pass over all threads of the host, gives the plain fields.
 * The rest are facts, each kept in the arena that lasts as long as it stays true. */
#pragma once

#include "base/table.h"
#include "model/descriptor.h"
#include "model/stack.h"
#include "model/wait.h"

enum thread_state {
	THREAD_RUNNING,
	THREAD_ASLEEP,  /* its wait says on what, and whether in D state */
	THREAD_STOPPED, /* by a signal, a debugger or a freezer */
	THREAD_DEAD,
	THREAD_STATES
};

struct thread {
	int tid;
	int ns_tid;
	char name[16];
	enum thread_state state;
	nsec_t start;
	uint64_t switches;
	nsec_t since; /* when it last ran */
	bool since_is_lower_bound;
	bool moved; /* between the two looks of this scan */
	struct wait wait;

	int tracer; /* a thread of the process that traces it, or 0 */

	/* A thread that runs signal handlers keeps waking, and going back to its wait. */
	bool woke;               /* so it is stuck only if its wait is steady */
	nsec_t waiting_since;    /* the first of the scans that all found it in this wait, or 0 */
	struct fact steady_fact; /* known if many looks in a row found this wait, and no progress */
	uint64_t bytes_moved;    /* by its process, when that was last so; never saved */

	const struct task_record *record; /* its registers; never saved */

	struct arena arena; /* until it moves */
	struct fact stack_fact;
	struct fact sources_fact;
	struct stack stack;
	struct fact awaited_fact;
	VEC(struct awaited) awaited;
};

struct identity {
	struct fact fact;
	const char *exe;
	const char *command;
	const char *cgroup;
	const char *unit;
	const char *user_unit;
	const char *container_id;
	const char *pod_uid;
};

enum libc_family {
	LIBC_OTHER,
	LIBC_GLIBC,
	LIBC_MUSL
};

/* Its C library. Addresses are the process's own, and 0 if unknown. */
struct process_libc {
	struct fact fact;
	enum libc_family family;
	const char *path; /* NULL in a static program */
	const char *version;
	const char *problem;
	bool three_state;
	bool atfork_handlers;
	uint64_t flag;
	uint64_t list_lock;
	uint64_t main_arena_lock;
	uint64_t stdio_list_lock;
	uint64_t init_start; /* as frames give addresses */
	uint64_t init_end;
	int serial; /* in the catalogue of libcs; never saved */
};

/* The memory at a futex, read as each lock that it might be. Thread ids are the process's own. */
struct lock_words {
	struct fact fact;
	uint64_t address;
	struct fact variable_fact;
	const char *variable;
	uint32_t word;
	int mutex_owner;
	int mutex_kind;
	bool is_stream_lock; /* a thread's control block is named as its owner */
	int stream_owner;
	int rwlock_writer;
	uint64_t rwlock_address;
	bool is_thread_id; /* the word lies in a thread's control block, where pthread_join() waits */
	int joined;        /* that thread, where the word is its state and not its id: from glibc 2.43 */
};

enum {
	FORK_LOCK_READS = 50
};

struct fork_locks {
	struct fact fact;
	int flag;
	int held_reads;  /* in a row, with list_lock and the main arena's lock both held */
	int stdio_owner; /* the one thread seen to hold list_all_lock meanwhile, or 0 */
};

struct timer_signal {
	int id;
	int signal;
};

struct signals {
	struct fact fact;
	uint64_t caught; /* bit 0 is signal 1 */
	uint64_t ignored;
	uint64_t blocked;
	VEC(struct timer_signal) of_timers; /* each POSIX timer's, armed or not; 0 if it sends none */
};

struct descriptors {
	struct fact fact;
	struct fact recheck_fact;    /* short of that, `held` has what it still holds of its known ones */
	struct fact counts_fact;     /* the kernel's counts in `held`, which last for one scan */
	VEC(struct descriptor) held; /* pipes and locked files */
	bool hides_some; /* in an io_uring; without BPF also in flight to it, or in one thread's own table */
	/* Before Linux 5.6, a socket does not say whether any are in flight. Or the list was cut short. */
	bool may_hide_some;
	nsec_t timerfd_at; /* when the first of its timerfds expires, or 0 */
};

/* One that it held when all were last listed. */
struct known_descriptor {
	int fd;
	uint64_t inode;
};

/* What a client of systemd keeps in its heap while it waits. */
struct bus_client {
	struct fact fact;
	int_vec jobs;
	int_vec mentioned_jobs; /* not as systemctl keeps them, so perhaps stale */
	string_vec units;
};

struct timer {
	int id;    /* of a POSIX timer */
	nsec_t at; /* 0 if it is not armed, or is between two rounds */
	bool repeats;
	nsec_t interval; /* 0 if unknown */
};

/* A timer this fast drives a profiler or a scheduler, and is no deadline. */
#define LONGEST_TICK_INTERVAL (25 * MSEC)

struct process {
	int pid;
	int ns_pid;
	int parent;
	int namespace_depth;
	char name[16];
	nsec_t start;
	uint64_t execs;
	bool forked; /* and has not called exec since */
	bool is_32_bit;
	bool in_scope;
	bool traced;        /* a probe saw it do something odd, so it is examined however young it is */
	int last_error;     /* the errno of the last fact that failed; 0 while none has */
	bool ran;           /* between the two looks of this scan */
	nsec_t retry_at;    /* for its failed facts; never saved */
	nsec_t retry_pause; /* never saved */
	bool is_subreaper;
	int table_size; /* the room for its descriptors, which is less than twice the highest */
	struct timer alarm;
	VEC(struct timer) timers; /* the armed POSIX ones */
	bool has_unread_timers;
	VEC(struct thread) threads; /* by tid */

	struct arena image_arena; /* until it calls exec */
	struct identity identity;
	struct process_libc libc;

	struct arena arena; /* until it runs */
	VEC(struct lock_words) locks;
	struct table lock_numbers; /* from an address to its index in `locks`, plus 1 */
	struct fork_locks fork_locks;
	struct signals signals;
	struct descriptors descriptors;
	struct bus_client client;

	struct arena known_arena;                       /* until its descriptors are listed again */
	VEC(struct known_descriptor) known_descriptors; /* never saved */
};

struct thread *process_find_thread(const struct process *process, int tid);
struct lock_words *process_find_lock(const struct process *process, uint64_t address);
/* Moves the other locks. */
struct lock_words *process_add_lock(struct process *process, uint64_t address);
void process_index_locks(struct process *process);
/* A start time in nanoseconds, cut to the clock ticks that /proc counts in, so that BPF gives the same. */
nsec_t start_time_round(uint64_t start);
/* NULL for a zombie. */
const struct thread *process_live_thread(const struct process *process);
size_t process_live_threads(const struct process *process);
/* Whether all that it holds open is known. */
bool process_is_searched(const struct process *process);
/* When any of its threads last ran. */
nsec_t process_last_ran(const struct process *process);
/* The same in every run: its program's file name, or else its own name. */
const char *process_program(const struct process *process);
bool process_same_program(const struct process *a, const struct process *b);
/* Up to glibc 2.24, a wait for one looks like a wait for a condition variable. */
bool process_has_old_rwlocks(const struct process *process);

bool process_has_many_descriptors(const struct process *process);
bool process_has_timers(const struct process *process);
/* Whether one of them is as fast as a profiler's. */
bool process_ticks(const struct process *process);

bool signals_catch(const struct signals *signals, int signal);
/* Leaves out glibc's own signals and the faults. */
uint64_t signals_caught_asynchronously(const struct signals *signals);

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))
