/* How the holder of a pipe or a lock is related to its waiter. A process is *left behind* if the command that
 * started it has ended, and it still has a descriptor that it inherited. */
#pragma once

#include "analyze/waits/holders.h"

bool kinship_is_ancestor(const struct snapshot *snapshot, const struct process *ancestor,
                         const struct process *process);
/* Whether its parent is one that adopts orphans. systemd's services look the same. */
bool kinship_may_be_orphan(const struct snapshot *snapshot, const struct process *process);
/* The process that most likely made the pipe, or NULL. */
const struct process *kinship_maker_of(const struct snapshot *snapshot, const struct process *waiter,
                                       const struct awaited *pipe);
bool kinship_left_with_pipe(const struct snapshot *snapshot, const struct process *holder,
                            const struct process *waiter, const struct awaited *pipe);
/* Whether each holder of the pipe or lock was left behind, or descends from one that was. */
bool kinship_all_left_behind(const struct snapshot *snapshot, const holding_vec *holdings,
                             const struct process *waiter, const struct awaited *awaited);
