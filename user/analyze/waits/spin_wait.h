/* A forked child's only thread that spins on a lock (model/lock_spin.h). It never blocks for long, but is
 * followed as if it did. */
#pragma once

#include "analyze/graph/analysis.h"

bool thread_spins_on_lock(const struct process *process, const struct thread *thread);
/* Asks for samples if the process may be such a child. */
void spin_wait_seek(struct analysis *analysis, const struct process *process);
/* Adds the thread's edge, and returns true, if it spins on a lock. */
bool spin_wait(struct analysis *analysis, struct node *node);
