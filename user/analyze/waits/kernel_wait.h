/* Waits inside the kernel: when they are read, and their edges in the wait graph. */
#pragma once

#include "analyze/graph/analysis.h"

/* Rules out most threads at the cost of a few instructions, since a scan asks it of each several times. */
static inline bool thread_may_wait_in_kernel(const struct thread *thread)
{
	const unsigned on_files =
		1 << WAIT_NONE | 1 << WAIT_OPEN | 1 << WAIT_READ | 1 << WAIT_WRITE | 1 << WAIT_SPLICE;

	return on_files >> thread->wait.kind & 1 || thread->wait.sleep == SLEEP_UNINTERRUPTIBLE;
}

/* What the thread waits for inside the kernel. NULL if it does not, if that is not known yet, or if the wait
 * is too young to be worth reading. */
const struct kernel_wait *kernel_wait_of(struct analysis *analysis, const struct process *process,
                                         const struct thread *thread);
/* The actors that are still there, with their processes. `thread` is NULL where any thread of it will do. */
struct known_actor {
	const struct process *process;
	const struct thread *thread;
};
typedef VEC(struct known_actor) actor_vec;
actor_vec kernel_wait_actors(struct analysis *analysis, const struct kernel_wait *wait);

/* Whether it leads straight to other threads, and so can be part of a cycle. */
bool kernel_wait_is_followed(struct analysis *analysis, const struct process *process,
                             const struct thread *thread);
void kernel_wait_add_edges(struct analysis *analysis, struct node *node);

/* Whether SIGKILL would end the thread now. */
bool thread_can_be_killed(const struct analysis *analysis, const struct thread *thread);
bool process_can_be_killed(const struct analysis *analysis, const struct process *process);
