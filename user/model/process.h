/* Processes and threads. The plain fields come from a *look*, which is one pass over all threads of the host.
 * The rest are facts (model/fact.h), each allocated in an arena that is freed when the fact
 * may have changed. */
#pragma once

#include "base/table.h"
#include "model/activity.h"
#include "model/language.h"
#include "model/lock_spin.h"

enum thread_state {
	THREAD_RUNNING,
	THREAD_ASLEEP,  /* its wait says on what, and whether in D state */
	THREAD_STOPPED, /* by a signal, a debugger or a freezer */
	THREAD_DEAD,
	THREAD_STATES
};

/* Which part of the kernel a thread sleeps in, as far as the names on its kernel stack tell. */
enum kernel_area {
	AREA_OTHER,
	AREA_STORAGE, /* a filesystem, the page cache or the block layer */
	AREA_FREEZE,  /* it would write to a filesystem, and a freeze keeps it out */
	AREA_FUSE,
	AREA_NFS,
	AREA_USERFAULT,
	AREA_CORE_DUMP,
	AREA_NAMESPACE_EXIT,
	AREA_MEMORY_LIMIT,
	KERNEL_AREAS
};

/* What the kernel has counted for one thread, in read(), write() and their like; not in recv() or send(). */
struct thread_io {
	struct fact fact;
	bool has_read;
	bool has_written;
};

/* Whether a thread's stack or code refers to a lock. */
struct mention {
	uint64_t futex;
	bool is_found;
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
	bool moved;       /* it ran between the two looks of this scan */
	bool is_killable; /* in D state, SIGKILL would wake it; false without BPF */
	struct wait wait;

	struct wait left_wait; /* if it moved, the wait that the first look found it in */
	int tracer;            /* a thread of the process that traces it, or 0 */

	/* A thread that runs signal handlers keeps waking, and going back to its wait. */
	bool woke;            /* it woke during this scan, so it counts as stuck only if its wait is steady */
	nsec_t waiting_since; /* since when every scan has found it in this wait, or 0 */
	struct fact steady_fact; /* known if many samples in a row found this wait, and no progress */
	uint64_t bytes_moved;    /* its process's I/O total at the last such sample; never saved */

	const struct task_record *record; /* its registers; never saved */

	struct arena arena; /* freed when the thread runs */
	struct fact stack_fact;
	struct fact sources_fact;
	struct stack stack;
	struct fact awaited_fact;
	VEC(struct awaited) awaited;
	struct thread_io io;
	struct fact mentions_fact;
	VEC(struct mention) mentions; /* one for each lock that was contended when they were read */

	struct fact kernel_stack_fact;
	struct stack kernel_stack;
	enum kernel_area kernel_area;
	struct fact kernel_wait_fact;
	int kernel_wait;           /* its number in the snapshot's `kernel` */
	struct fact progress_fact; /* known once that wait's resources have been watched for long enough */
};

struct identity {
	struct fact fact;
	const char *exe;
	const char *command;
	const char *cgroup;
	const char *unit;
	const char *user_unit;
	const char *container_id;
	const char *container_name;
	const char *pod_uid;
	const char *pod_name;
	const char *pod_namespace;
};

/* What a process has to do with udev. */
struct udev_task {
	struct fact fact;
	bool settles;   /* it is a udevadm that waits until udev has handled all events */
	nsec_t timeout; /* after which that gives up, or 0 */

	/* The event that udev passes to a program that a rule runs. */
	const char *action; /* NULL if there is none */
	const char *device; /* its node, or else its path in /sys */
	string_vec units;   /* the device units that become active once udev is done with it */
};

enum libc_family {
	LIBC_OTHER,
	LIBC_GLIBC,
	LIBC_MUSL
};

/* A process's C library. Addresses are in the process's address space, and 0 if unknown. */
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
	uint64_t init_start; /* the range of ptmalloc_init, as ELF addresses like a frame's `offset` */
	uint64_t init_end;
	int serial; /* in the catalogue of libcs; never saved */
};

/* The memory at a futex, decoded as each type of lock that it might be. Thread ids are those of the process's
 * own PID namespace. */
struct lock_words {
	struct fact fact;
	uint64_t address;
	struct fact variable_fact;
	const char *variable;
	uint32_t word;
	int mutex_owner;
	int mutex_kind;
	/* It looks like a stdio lock: the owner field points to a thread control block. */
	bool is_stream_lock;
	int stream_owner;
	int rwlock_writer;
	uint64_t rwlock_address;
	bool is_thread_id; /* the word lies in a thread's control block, where pthread_join() waits */
	/* The id of the joined thread, if the word holds its state and not its id (glibc 2.43 and later). */
	int joined;
};

enum {
	FORK_LOCK_READS = 50
};

struct fork_locks {
	struct fact fact;
	int flag;
	int held_reads;  /* consecutive reads that found list_lock and the main arena's lock both held */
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
	uint64_t pending;
	int stopped_by; /* 0 if it is not stopped, or if its parent has collected the signal with wait() */
	/* The signal of each POSIX timer, armed or not; 0 if it sends none. */
	VEC(struct timer_signal) of_timers;
};

struct descriptors {
	struct fact fact;
	struct fact recheck_fact;    /* known if `held` comes from rechecking `known_descriptors` only */
	struct fact counts_fact;     /* for the reference counts in `held`, which are valid for one scan */
	struct fact recount_fact;    /* known if the counts that no holder explains were taken again */
	VEC(struct descriptor) held; /* pipes, FIFOs, sockets and locked files */
	/* The process holds descriptors that /proc does not show: in an io_uring, or (checked only without
	 * BPF) in flight on one of its sockets or in one thread's private table. */
	bool hides_some;
	/* It may hold such descriptors: before Linux 5.6 a socket does not show whether any are in flight.
	 * Also set if the listing may be incomplete. */
	bool may_hide_some;
	nsec_t timerfd_at; /* when the first of its timerfds expires, or 0 */
};

/* A descriptor that the process held at the last full listing. */
struct known_descriptor {
	int fd;
	uint64_t inode;
};

/* What a client of systemd keeps in its heap while it waits. */
struct bus_client {
	struct fact fact;
	int_vec jobs;
	int_vec mentioned_jobs; /* found in another form than systemctl's, so perhaps stale */
	string_vec units;
};

struct timer {
	int id;    /* of a POSIX timer */
	nsec_t at; /* the next expiry; 0 if it is not armed, or is between two periods */
	bool repeats;
	nsec_t interval; /* 0 if unknown */
};

/* A timer with this interval or less is a *tick*: it drives a profiler or a scheduler, and is
 * not a deadline. */
#define LONGEST_TICK_INTERVAL (25 * MSEC)

struct process {
	int pid;
	int ns_pid;
	int parent;
	int namespace_depth;
	char name[16];
	nsec_t start;
	uint64_t execs;
	bool forked; /* it was forked, and has not called exec since */
	bool is_32_bit;
	bool is_kernel_thread; /* analysis has made it up, to stand for one; never saved */
	bool in_scope;
	bool traced;     /* a probe saw it do something suspicious, so it is examined even if just started */
	int last_error;  /* the errno of the last fact that failed; 0 while none has */
	bool ran;        /* a thread ran between the two looks of this scan */
	nsec_t retry_at; /* when to read its failed facts again; never saved */
	nsec_t retry_pause; /* never saved */
	bool is_subreaper;
	int table_size; /* slots in its descriptor table: less than twice the highest descriptor */
	struct timer alarm;
	VEC(struct timer) timers; /* its armed POSIX timers */
	bool has_unread_timers;
	VEC(struct thread) threads; /* by tid */

	struct arena image_arena; /* freed when the process calls exec */
	struct identity identity;
	struct udev_task udev;
	struct process_libc libc;
	struct process_language language;
	struct activities activities;
	struct lock_spin spin;
	nsec_t listed_at; /* when all of its descriptors were last listed, or 0 */

	struct arena arena; /* freed when any of its threads runs */
	VEC(struct lock_words) locks;
	struct table lock_numbers; /* from an address to its index in `locks`, plus 1 */
	struct fork_locks fork_locks;
	struct signals signals;
	struct descriptors descriptors;
	struct bus_client client;
	struct language_threads language_threads;
	/* By tid: one for each of those that is on no thread. It waits as a thread would in its place. */
	VEC(struct thread) goroutines;

	struct arena known_arena;                       /* freed at the next full listing */
	VEC(struct known_descriptor) known_descriptors; /* never saved */
};

static inline bool thread_is_goroutine(const struct thread *thread)
{
	return thread->tid >= FIRST_GOROUTINE_ID;
}

/* Finds a goroutine too. */
struct thread *process_find_thread(const struct process *process, int tid);
/* What its language's runtime knows of the thread. NULL if that has not been read, or is nothing. */
const struct language_thread *process_language_thread(const struct process *process,
                                                      const struct thread *thread);
/* The one that runs the program's main function, which in Java and Go need not be the first. */
bool thread_is_main(const struct process *process, const struct thread *thread);
struct lock_words *process_find_lock(const struct process *process, uint64_t address);
/* Finds or adds the lock. Adding one invalidates pointers to the other locks. */
struct lock_words *process_add_lock(struct process *process, uint64_t address);
void process_index_locks(struct process *process);
/* Rounds a start time in nanoseconds down to the clock ticks that /proc counts in, so that BPF
 * and /proc agree. */
nsec_t start_time_round(uint64_t start);
/* Whether it has been in an indefinite wait for so long that it is unlikely to wake during a scan. */
bool thread_is_parked(const struct thread *thread, nsec_t now);
/* The wait that the scan's first look found the thread in. */
const struct wait *wait_at_first_look(const struct thread *thread);
/* NULL for a zombie. */
const struct thread *process_live_thread(const struct process *process);
size_t process_live_threads(const struct process *process);
/* Whether there is nothing left to search: its descriptors have been read or tried, or it is a zombie. */
bool process_is_searched(const struct process *process);
/* When any of its threads last ran. */
nsec_t process_last_ran(const struct process *process);
/* A name that is the same in every run: the executable's file name, or else the process's name. */
const char *process_program(const struct process *process);
bool process_is_shell(const struct process *process);
/* The same, or it is a shell that goes by the name of its script. That shows only once its identity is known.
 */
bool process_runs_script(const struct process *process);
bool process_same_program(const struct process *a, const struct process *b);
/* Up to glibc 2.24, a wait for an rwlock looks like a wait for a condition variable. */
bool process_has_old_rwlocks(const struct process *process);

bool process_has_many_descriptors(const struct process *process);
bool process_has_timers(const struct process *process);
/* Whether one of its timers repeats as fast as a profiler's (LONGEST_TICK_INTERVAL). */
bool process_ticks(const struct process *process);

bool signals_catch(const struct signals *signals, int signal);
/* The signals that have a handler, except glibc's internal signals and faults such as SIGSEGV. */
uint64_t signals_caught_asynchronously(const struct signals *signals);

#define SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))
