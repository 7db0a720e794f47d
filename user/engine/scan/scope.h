/* Which processes and units were asked about. */
#pragma once

#include "model/need.h"
#include "model/settings.h"
#include "model/snapshot.h"
#include "target/tasks.h"

/* A process in scope that the last look could not read. A start of 0 stands for any. */
struct missed_process {
	int pid;
	nsec_t start;
};

struct scope {
	struct arena arena;
	VEC(struct missed_process) missed;
	int unit_error; /* why systemd did not confirm the names of the units */
};

/* Both say why if a unit or a pid does not exist. */
int scope_open(struct scope *scope, struct snapshot *snapshot, const struct settings *settings);
/* Once, after the first look: a pid may later be another process's. */
int scope_take_pids(struct scope *scope, struct snapshot *snapshot, const struct task_list *tasks,
                    const struct settings *settings, int look_error);

/* Before and after a look is merged: one that fails must not take a process out of scope for good. */
void scope_note_missed(struct scope *scope, const struct snapshot *snapshot, const struct task_list *tasks,
                       int look_error);
void scope_regain_missed(struct scope *scope, struct snapshot *snapshot, const struct task_list *tasks,
                         int look_error);
/* After each look. A process stays in scope when its parent exits. */
void scope_mark(struct snapshot *snapshot, const struct settings *settings);
/* What scope_mark() lacks to tell the members of units. */
need_vec scope_needs(const struct snapshot *snapshot, struct arena *arena);
bool scope_has_member(const struct snapshot *snapshot, const struct identity *identity);
