/* A *snapshot* is all the input of analysis: the state of the host at the last look, and the traced events.
 * An evidence file holds one snapshot. */
#pragma once

#include "model/kernel.h"
#include "model/manager.h"
#include "model/verdict.h"

/* A finding's original id and fingerprint. Redaction changes the names that they are derived from, so
 * redacted evidence maps the new id back to them. */
struct alias {
	const char *derived_id;
	const char *id;
	const char *fingerprint;
	const char *site; /* or NULL */
};

/* Evidence holds only the facts that the version which wrote it asked for. The *revision* tells a later
 * version which facts it must do without. */
enum {
	/* Added the facts about what else can end a wait: signal handlers, timerfds, reference counts,
	 * watchdogs and bound units. */
	REVISION_RESCUERS = 1,
	/* Added sockets and their holders, terminals, and what is needed to answer for every thread. */
	REVISION_ANSWERS = 2,
	/* Added kernel stacks, what threads wait for inside the kernel, and recounts of references. */
	REVISION_KERNEL = 3,
	/* Added the threads, frames and locks of Python, Java and Go. */
	REVISION_LANGUAGES = 4,
	/* Added the progress of jobs, stop signals, dropped jobs, units' logs, udev, and all users' managers.
	 */
	REVISION_UNITS = 5,
	SNAPSHOT_REVISION = REVISION_UNITS
};

struct snapshot {
	struct origin origin;
	int revision;
	const char *arch; /* of the host, as `struct arch` names it */
	nsec_t suspended; /* time spent in suspend, which start times include and other times do not */
	nsec_t min_age;
	nsec_t settle;     /* younger waits are left for a later scan */
	bool explains;     /* analysis answers for every thread in scope, and asks for the facts to do so */
	bool asked;        /* a person asked why, so the answers are printed */
	nsec_t observe;    /* how long threads that run or poll may be observed for those answers, in all */
	nsec_t job_window; /* how long a job may be measured to see whether it only loops */
	int own_pid;       /* of the hangsnoop that took it, which a shell or a pipe may be waiting for */
	bool is_core;      /* it is of the one process in a core file */
	bool scoped;
	bool scope_has_systemd; /* if false, systemd is queried only when a wait leads to it */
	string_vec scope_units;
	bool has_bpf;           /* without it there are no timers, ages or counts of references */
	uint64_t pid_namespace; /* its inode, unless it is the host's */
	bool sees_all_processes;
	bool expects_refusals; /* the scan needs no root, so other users' processes may be unreadable */
	bool omits_unsearched; /* evidence has left out a process whose descriptors were not read */
	int processes_in_scope;
	int threads_in_scope;
	int blocked_in_scope; /* threads that are stopped, or asleep with no timeout */

	struct arena arena;                /* freed at the next look */
	VEC(struct process) processes;     /* by pid */
	VEC(struct thread) kernel_threads; /* by tid; they belong to no process, and are in no scope */
	VEC(struct alias) aliases;

	struct kernel_view kernel; /* freed at the next scan */

	struct arena managers_arena;
	VEC(struct manager) managers; /* the system's first; none without systemd */

	struct arena history_arena;
	event_vec history;

	struct arena gaps_arena; /* freed at the next scan */
	gap_vec gaps;
};

struct process *snapshot_find_process(const struct snapshot *snapshot, int pid);
struct thread *snapshot_find_kernel_thread(const struct snapshot *snapshot, int tid);
/* A thread of that process, or the kernel thread with that id. */
struct thread *snapshot_find_thread(const struct snapshot *snapshot, int pid, int tid);
struct manager *snapshot_find_manager(const struct snapshot *snapshot, int pid);
struct manager *snapshot_system_manager(const struct snapshot *snapshot);
struct manager *snapshot_user_manager(const struct snapshot *snapshot, int uid);
/* Adds to the scope all descendants of the processes in scope, and those of `parent` unless that is 0. */
void snapshot_spread_scope(struct snapshot *snapshot, int parent);
void snapshot_free(struct snapshot *snapshot);
