/* Waits for a language's own locks, threads and tasks, in the wait graph. */
#pragma once

#include "analyze/graph/language.h"

/* The thread's wait if the graph follows it: one that names whom it waits for, and has no timeout. */
const struct language_wait *language_wait_followed(struct analysis *analysis, const struct process *process,
                                                   const struct thread *thread);
/* If the runtime keeps waking the thread only to wait again, returns a copy that has been asleep since the
 * wait was first seen. Otherwise returns the thread itself. */
const struct thread *language_thread_at_rest(struct arena *arena, const struct thread *thread,
                                             const struct language_wait *wait);
/* NULL unless language_wait_followed(). */
struct node *language_thread_node(struct analysis *analysis, const struct process *process,
                                  const struct thread *thread);
/* For any wait of the kind ON_LOCK. */
struct node *language_lock_node(struct analysis *analysis, const struct process *process,
                                const struct thread *waiter, const struct language_wait *wait);

/* Adds the threads of the process that may be in a cycle. With `victims`, also those that can only be held
 * up by one. */
void language_waits_seed(struct analysis *analysis, const struct process *process, bool victims);
/* Whether it catches any signal but the SIGINT that every Python process does. */
bool process_awaits_signals(struct analysis *analysis, const struct process *process);
/* For a lock in shared memory, which a relative of the process may hold. */
void shared_lock_expand(struct analysis *analysis, struct node *lock);
/* Makes it a dead end. */
void language_lock_lost_holder(struct analysis *analysis, struct node *lock, const char *holder);
