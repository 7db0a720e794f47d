/* A *reading* is one pass of a language's reader over a process. It runs under the guard, and may be
 * abandoned there, so it has copies of all that it needs and no pointer into the snapshot. */
#pragma once

#include "base/table.h"
#include "model/process.h"
#include "runtime/memory.h"
#include "target/target.h"

enum {
	MOST_LANGUAGE_FRAMES = 128,
	MOST_HOLDERS = 64
};

/* A thread as the kernel showed it. A wait that a reader finds in memory must agree with this. */
struct kernel_thread_view {
	int ns_tid;
	int tid;
	enum wait_kind wait; /* WAIT_NONE unless it is asleep */
	uint64_t futex;      /* or 0 */
	bool has_timeout;
	bool is_running;
};

/* A mapping of a named semaphore. */
struct semaphore_file {
	uint64_t start;
	uint64_t id;
};

struct reading {
	struct memory memory;
	const struct arch *arch;
	uint64_t signature; /* the bits of a return address that are no part of the address */
	const struct kernel_thread_view *views; /* by ns_tid */
	size_t view_count;
	const struct semaphore_file *semaphores;
	size_t semaphore_count;
	int ns_pid;
	bool forked;
	int next_id; /* for a goroutine */
	nsec_t now;

	struct arena *arena; /* for the result */
	struct language_threads result;
	struct table stacks;
};

/* NULL if the look saw no such thread. */
const struct kernel_thread_view *reading_view(const struct reading *reading, int ns_tid);
/* Counts one more entry of a list of threads. A list that is far longer than the kernel's is a loop, and
 * cuts the reading short. */
bool reading_may_list_more(struct reading *reading, size_t *listed);
/* The instructions of a function in the process's memory. Empty if it is very long. */
struct code_function reading_decode(struct reading *reading, struct code_range range);
/* Returns a stack for the result. Threads at the same place share one. The frames' texts must be in the
 * result's arena, and the same text at the same address. */
struct stack reading_keep_stack(struct reading *reading, const struct frame *const *frames, size_t count,
                                bool complete);
/* Whether the name of one of the library frames that the stack begins with ends in this text. */
bool reading_is_in(const struct language_thread *thread, const char *function);
/* Does nothing for one that is there already. Past MOST_HOLDERS, a wait for any of them gets none. */
void reading_add_holder(struct reading *reading, struct language_wait *wait, enum holder_basis basis,
                        int tid);
/* Makes it a wait for the end of every other thread that is no daemon. */
void reading_await_others(struct reading *reading, struct language_thread *waiter);
/* Gives the waits for a task that no worker has started their holders, if a pool has starved itself. */
void reading_find_starved_pool(struct reading *reading);
