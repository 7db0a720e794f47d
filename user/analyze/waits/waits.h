/* The functions that build the wait graph, with one source file for each kind of wait. A *_node() function
 * finds or adds the node for a thing. A *_wait() function adds the edges of a thread that waits in that way,
 * or marks it as able to move. */
#pragma once

#include "analyze/graph/analysis.h"

struct node *process_node(struct analysis *analysis, const struct process *process);
struct node *thread_node(struct analysis *analysis, const struct process *process,
                         const struct thread *thread);
/* Whether the thread's wait is of a kind that can be a link in a chain. */
bool thread_is_followed(const struct process *process, const struct thread *thread);
/* The phrase for an edge from a process to one of its threads. */
const char *thread_link_phrase(const struct process *process, const struct thread *thread);

/* Whether signals or its runtime keep waking the thread, or it is a goroutine, so that the age of its wait
 * means nothing. */
bool thread_keeps_waking(struct analysis *analysis, const struct node *node);
/* Asks for the wait of a thread that the look may have caught in a signal handler. */
void thread_seek_wait(struct analysis *analysis, const struct process *process, const struct thread *thread);

/* The "add edges" column of model/wait_kinds.h. */
#define AS_DECLARATION(id, saved_as, object, reader, add_edges, traits) \
	void add_edges(struct analysis *analysis, struct node *node);
WAIT_KIND_TABLE(AS_DECLARATION) /* NOLINT(readability-redundant-declaration): kinds can share a function */
#undef AS_DECLARATION

/* Like child_wait(), but a shell's background commands get only weak edges even outside a job. */
void foreground_wait(struct analysis *analysis, struct node *node);
/* Adds an edge to each live child, and returns whether there was one. */
bool child_wait_by_signal(struct analysis *analysis, struct node *node);

/* Each adds a weak edge, which prevents a proof: the first while another thread of the process can move, and
 * the second while a child can move, and so may exit. */
void threads_weak_edge(struct analysis *analysis, struct node *from, const struct process *process);
void family_weak_edge(struct analysis *analysis, struct node *from, const struct process *process);

/* The memory at this thread's futex. NULL unless known. */
const struct lock_words *lock_words_of(struct analysis *analysis, const struct node *waiter);
/* Whether the wait is on a futex of the lock at this address. An rwlock has three, in its first 16 bytes. */
static inline bool wait_is_for_lock(const struct wait *wait, uint64_t address)
{
	return wait_is_on_futex(wait) && wait->futex.address - address < 16;
}

bool idle_wait_may_hide_lock(const struct process *process, const struct thread *thread);
/* An idle-looking wait of a forked child, which only a thread of its parent could end. */
void orphaned_wait(struct analysis *analysis, struct node *node);
/* A forked child's only thread waits on a futex with a timeout. Adds an edge only if that is an inherited
 * lock. */
void inherited_lock_wait(struct analysis *analysis, struct node *node);
/* These three expand a lock's node. The owner is a thread id in the process's own namespace. */
void lock_owned_by(struct analysis *analysis, struct node *lock, int owner);
void lock_with_unknown_owner(struct analysis *analysis, struct node *lock, bool renewed_at_fork);
void libc_lock_expand(struct analysis *analysis, struct node *lock);
/* Makes the lock a dead end that a fork left behind. The holder may be NULL. */
void lock_was_inherited(struct analysis *analysis, struct node *lock, const struct process *parent,
                        const struct thread *holder);

/* NULL unless the process has leaked its malloc locks. */
struct node *fork_leak_node(struct analysis *analysis, const struct process *process);

/* Each returns false if the descriptor can become ready in a way that analysis cannot follow. */
bool pipe_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited);
bool socket_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited);
/* Returns whether the thread is a client that waits for systemd. */
bool client_wait(struct analysis *analysis, struct node *node);
/* The far end of a socket that may lead to systemd. NULL for any other socket, and if the far end is not
 * known yet or is not worth the cost of reading. */
const struct peer *socket_peer(struct analysis *analysis, const struct node *node,
                               const struct awaited *awaited);

struct node *job_node(struct analysis *analysis, const struct manager *manager, const struct job *job);
struct node *unit_node(struct analysis *analysis, const struct manager *manager, const char *unit);
/* The process whose exit or readiness notification the unit is waiting for in its current state, or NULL. */
const struct process *unit_awaited_process(struct analysis *analysis, const struct manager *manager,
                                           const struct unit *unit);
/* Adds to `family` the unit's other processes that are children of the manager: the main process while a
 * control command runs, and orphans that were reparented. */
void unit_add_other_processes(struct analysis *analysis, const struct manager *manager,
                              const struct unit *unit, process_vec *family);
/* All of the unit's live processes, the one that it waits for first. */
process_vec unit_processes(struct analysis *analysis, const struct manager *manager, const struct unit *unit);
