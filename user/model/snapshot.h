/* All that analysis knows: the host as last seen, and what was traced. An evidence file holds one. */
#pragma once

#include "model/manager.h"
#include "model/process.h"
#include "model/verdict.h"

/* What a finding was called before redaction changed the names that its id and fingerprint come from. */
struct alias {
	const char *derived_id;
	const char *id;
	const char *fingerprint;
};

/* Evidence has only the facts that its writer's analysis asked for. A later one must do without the rest. */
enum {
	/* What can end a wait from the side: handlers, timerfds, reference counts, watchdogs, bound units. */
	REVISION_RESCUERS = 1,
	SNAPSHOT_REVISION = REVISION_RESCUERS
};

struct snapshot {
	struct origin origin;
	int revision;
	const char *arch; /* of the host, as `struct arch` names it */
	nsec_t suspended; /* a start time counts this much more than an instant does */
	nsec_t min_age;
	nsec_t settle; /* younger waits are left for a later scan */
	bool scoped;
	bool scope_has_systemd; /* otherwise it is asked only if a wait leads there */
	string_vec scope_units;
	bool has_bpf;           /* without it there are no timers, ages or counts of references */
	uint64_t pid_namespace; /* its inode, unless it is the host's */
	bool sees_all_processes;
	bool omits_unsearched; /* evidence has left out a process whose descriptors were not read */
	int processes_in_scope;
	int threads_in_scope;

	struct arena arena;                /* until the next look */
	VEC(struct process) processes;     /* by pid */
	VEC(struct thread) kernel_threads; /* by tid; they belong to no process, and are in no scope */
	VEC(struct alias) aliases;

	struct arena managers_arena;
	VEC(struct manager) managers; /* the system's first; none without systemd */

	struct arena history_arena;
	event_vec history;

	struct arena gaps_arena; /* until the next scan */
	gap_vec gaps;
};

struct process *snapshot_find_process(const struct snapshot *snapshot, int pid);
struct thread *snapshot_find_kernel_thread(const struct snapshot *snapshot, int tid);
struct manager *snapshot_find_manager(const struct snapshot *snapshot, int pid);
struct manager *snapshot_system_manager(const struct snapshot *snapshot);
struct manager *snapshot_user_manager(const struct snapshot *snapshot, int uid);
/* Puts in scope all descendants of the processes that are, and of `parent` unless that is 0. */
void snapshot_spread_scope(struct snapshot *snapshot, int parent);
void snapshot_free(struct snapshot *snapshot);
