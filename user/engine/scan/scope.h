/* The *scope* is the set of processes and units that the user asked about, with --pid,
 * --unit or a command. */
#pragma once

#include "model/need.h"
#include "model/settings.h"
#include "model/snapshot.h"
#include "target/tasks.h"

/* A process in scope that the last look could not read. A start of 0 matches any start time. */
struct missed_process {
	int pid;
	nsec_t start;
};

struct scope {
	struct arena arena;
	VEC(struct missed_process) missed;
	int unit_error; /* why systemd did not confirm the names of the units */
};

/* This and scope_take_pids() log an error if a unit or a pid does not exist. */
int scope_open(struct scope *scope, struct snapshot *snapshot, const struct settings *settings);
/* Call it only once, after the first look: later, a pid may be reused by another process. */
int scope_take_pids(struct scope *scope, struct snapshot *snapshot, const struct task_list *tasks,
                    const struct settings *settings, int look_error);

/* Call these before and after a look is merged, so that a look that fails does not drop a process from
 * the scope for good. */
void scope_note_missed(struct scope *scope, const struct snapshot *snapshot, const struct task_list *tasks,
                       int look_error);
void scope_regain_missed(struct scope *scope, struct snapshot *snapshot, const struct task_list *tasks,
                         int look_error);
/* Sets each process's `in_scope`, after each look. A process stays in scope when its parent exits. */
void scope_mark(struct snapshot *snapshot, const struct settings *settings);
/* Updates the snapshot's counts of what is in scope, as scope_mark() does too. */
void scope_count(struct snapshot *snapshot);
/* The facts that scope_mark() still needs to decide which processes belong to the units in scope. */
need_vec scope_needs(const struct snapshot *snapshot, struct arena *arena);
bool scope_has_member(const struct snapshot *snapshot, const struct identity *identity);
