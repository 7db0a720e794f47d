/* A *bystander* is a thread that can still run, but has no part in a hang of its process: a heartbeat, or an
 * idle worker. To the solver a process can move if any thread can, so one bystander would hide every hang
 * that leads through a whole process: through a pipe, a socket, a file lock, or a lock that names no owner.
 *
 * These functions look for such hangs in the solved graph, and redirect the edges of those that they find to
 * the threads that matter. What is then stuck is at most suspected. */
#pragma once

#include "analyze/graph/analysis.h"

/* Call after solve(). Solves the graph again if it changes it. */
void bystanders_set_aside(struct analysis *analysis);

/* The parts of that. Each returns whether the graph has to be solved again. */
bool bystanders_of_locks(struct analysis *analysis);
bool bystanders_of_descriptors(struct analysis *analysis);
/* Asks for the descriptors of the processes with bystanders that may hold what others wait for. */
void bystanders_seek_holders(struct analysis *analysis);

typedef VEC(const struct thread *) thread_vec;

/* For a lock that names no owner: the thread that most likely holds it, or NULL. */
const struct thread *lock_likely_holder(struct analysis *analysis, const struct node *lock);

/* Whether the thread's wait is old enough to be part of a finding, or may turn out to be. */
bool wait_has_lasted(const struct analysis *analysis, const struct thread *thread);
bool node_has_lasting_waiter(const struct analysis *analysis, const struct node *node);
bool thread_may_be_in_cycle(const struct analysis *analysis, const struct process *process,
                            const struct thread *thread);
/* A *backlog* is a full pipe or socket, or a file lock. Unlike an empty pipe, it is no way to be idle. */
bool node_is_backlog(const struct node *node);
/* Call it for a thread that stands in the way of a finding. If it was awake, another scan is worth a try. */
void note_if_awake(struct analysis *analysis, const struct thread *thread);
/* A sentence that names the bystanders, for a finding's notes; NULL if there are none. */
const char *bystanders_note(struct analysis *analysis, const struct process *process,
                            const thread_vec *bystanders);
