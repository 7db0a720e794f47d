/* A *step* fills in the trail of a thread that waits in one way. There is one source file for each. */
#pragma once

#include "analyze/why/trail.h"

/* Picks the step that fits. */
void thread_step(struct inquiry *inquiry, struct trail *trail);

void sleep_step(struct inquiry *inquiry, struct trail *trail);
void child_step(struct inquiry *inquiry, struct trail *trail);
void signal_step(struct inquiry *inquiry, struct trail *trail);
void futex_step(struct inquiry *inquiry, struct trail *trail);
void open_step(struct inquiry *inquiry, struct trail *trail);
void descriptors_step(struct inquiry *inquiry, struct trail *trail);
void file_lock_step(struct inquiry *inquiry, struct trail *trail);
/* For a sleep that no other step covers. */
void kernel_step(struct inquiry *inquiry, struct trail *trail);
/* The name of the system call that the thread is in, or NULL. */
const char *kernel_step_call(struct inquiry *inquiry, const struct thread *thread);

/* These follow one of the descriptors that a thread waits on. */
void pipe_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited);
void socket_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited);
/* What the far end's holder fails to do: "has not answered". */
const char *socket_step_deed(struct arena *arena, const struct awaited *awaited);

/* These return false, and leave the trail alone, if they do not apply. */
bool deadlock_step(struct inquiry *inquiry, struct trail *trail);
/* For a main thread that waits on a condition, and so most likely for the thread that is stuck. */
bool sibling_step(struct inquiry *inquiry, struct trail *trail);
bool kernel_wait_step(struct inquiry *inquiry, struct trail *trail);
/* Goes by the system call alone, for when the kernel's objects were not read. */
bool vfork_step(struct inquiry *inquiry, struct trail *trail);
/* A stop or a freeze of a whole job leaves the parent of a vfork in D state, behind its stopped child. This
 * gives such a trail a copy of its thread that is stopped too. */
void vfork_adopt_stop(struct inquiry *inquiry, struct trail *trail);
/* Also true while SIGSTOP is pending behind a sleep in D state. */
bool process_is_stopped_by_signal(struct analysis *analysis, const struct process *process);
bool udp_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited);
bool postgres_step(struct inquiry *inquiry, struct trail *trail);
/* Follows the edges that `add_edges` gives the thread in the wait graph, as far as the next thread. */
bool graph_step(struct inquiry *inquiry, struct trail *trail, expander add_edges);

/* After trail_join() to a lock's holder: sets the cause, and the stall if there is one. `awaited` is NULL for
 * a lock in memory. */
void lock_step_finish(struct inquiry *inquiry, struct trail *trail, const char *lock,
                      const struct awaited *awaited);

/* The socket's far end, or NULL while it is not known. With `fresh`, its queues are those of this scan. */
const struct peer *socket_step_peer(struct analysis *analysis, const struct process *process,
                                    const struct thread *thread, const struct awaited *awaited, bool fresh);
