/* Which processes and units were asked about. */
#pragma once

#include "collect/tasks.h"
#include "engine/settings.h"
#include "model/need.h"
#include "model/snapshot.h"

/* Both say why if a unit or a pid does not exist. */
int scope_open(struct snapshot *snapshot, const struct settings *settings);
/* Once, after the first look: a pid may later be another process's. */
int scope_take_pids(struct snapshot *snapshot, const struct task_list *tasks, const struct settings *settings,
                    int look_error);

/* After each look. A process stays in scope when its parent exits. */
void scope_mark(struct snapshot *snapshot, const struct settings *settings);
/* What scope_mark() lacks to tell the members of units. */
need_vec scope_needs(const struct snapshot *snapshot, struct arena *arena);
bool scope_has_member(const struct snapshot *snapshot, const struct identity *identity);
