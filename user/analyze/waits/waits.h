/* The kinds of wait, a file each. A *_node() function gives the node for a thing, and a *_wait() function
 * adds the edges of a thread that waits in that way, or says that it can move. */
#pragma once

#include "analyze/graph/analysis.h"

struct node *process_node(struct analysis *analysis, const struct process *process);
struct node *thread_node(struct analysis *analysis, const struct process *process,
                         const struct thread *thread);
/* Whether its wait is of a kind that can be a link in a chain. */
bool thread_is_followed(const struct process *process, const struct thread *thread);

/* Whether its age says nothing, because signals keep waking it. */
bool thread_is_restless(struct analysis *analysis, const struct node *node);
/* Asks for the wait of a thread that the look may have caught in a signal handler. */
void thread_seek_wait(struct analysis *analysis, const struct process *process, const struct thread *thread);

/* The last column of model/wait_kinds.h. */
#define AS_DECLARATION(id, saved_as, object, traits, reader, add_edges) \
	void add_edges(struct analysis *analysis, struct node *node);
WAIT_KIND_TABLE(AS_DECLARATION) /* NOLINT(readability-redundant-declaration): kinds can share a function */
#undef AS_DECLARATION

/* Adds an edge to each live child, and returns whether there was one. */
bool child_wait_by_signal(struct analysis *analysis, struct node *node);

/* Each adds a weak edge. There is no proof while another thread of the process can move; or while a child
 * can, and so may exit. */
void threads_weak_edge(struct analysis *analysis, struct node *from, const struct process *process);
void family_weak_edge(struct analysis *analysis, struct node *from, const struct process *process);

/* The memory at this thread's futex. NULL unless known. */
const struct lock_words *lock_words_of(struct analysis *analysis, const struct node *waiter);
bool idle_wait_may_hide_lock(const struct process *process, const struct thread *thread);
/* An idle-looking wait of a forked child, which only a thread of its parent could end. */
void orphaned_wait(struct analysis *analysis, struct node *node);
/* These three expand a lock's node. The owner is a thread id in the process's own namespace. */
void lock_owned_by(struct analysis *analysis, struct node *lock, int owner);
void lock_with_unknown_owner(struct analysis *analysis, struct node *lock, bool renewed_at_fork);
void libc_lock_expand(struct analysis *analysis, struct node *lock);
/* Makes the lock a dead end that a fork left behind. The holder may be NULL. */
void lock_was_inherited(struct analysis *analysis, struct node *lock, const struct process *parent,
                        const struct thread *holder);

/* NULL unless the process has leaked its malloc locks. */
struct node *fork_leak_node(struct analysis *analysis, const struct process *process);

/* Each returns false if that descriptor can become ready by a way that we do not see. */
bool pipe_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited);
bool socket_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited);
/* Returns whether the thread is a client that waits for systemd. */
bool client_wait(struct analysis *analysis, struct node *node);
/* NULL unless known, and worth knowing. */
const struct peer *socket_peer(struct analysis *analysis, const struct node *node,
                               const struct awaited *awaited);

struct node *job_node(struct analysis *analysis, const struct manager *manager, const struct job *job);
struct node *unit_node(struct analysis *analysis, const struct manager *manager, const char *unit);
/* The process whose exit or word a unit in this state is waiting for, or NULL. */
const struct process *unit_awaited_process(struct analysis *analysis, const struct manager *manager,
                                           const struct unit *unit);
/* Adds the unit's other processes that the manager is the parent of: the main one while a command runs beside
 * it, and whatever has left its own parent behind. */
void unit_add_strays(struct analysis *analysis, const struct manager *manager, const struct unit *unit,
                     process_vec *family);
/* Makes a dead end of a running job that makes no progress. After solve(). */
void job_stall(struct analysis *analysis, struct node *node);
