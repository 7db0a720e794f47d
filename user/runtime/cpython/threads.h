/* What the parts of the CPython reader share about a process's threads. */
#pragma once

#include "runtime/cpython/frames.h"

struct python_thread {
	uint64_t state; /* its `PyThreadState` */
	uint64_t ident; /* as threading.get_ident() gives it */
	uint64_t gil;   /* of its interpreter, or 0 */
	const struct kernel_thread_view *view;
	python_frame_vec frames;
	struct language_thread *result;
	uint64_t queue;          /* of the pool that it works for, or 0 */
	uint64_t future;         /* of the task that it runs, or 0 */
	uint64_t awaited_future; /* or 0 */
	uint64_t awaited_lock;   /* one that records no owner, or 0 */
};

struct python_threads {
	struct python python;
	VEC(struct python_thread) list;
	struct table by_ident;
	struct table by_state;
	struct table newcomers; /* the idents of threads that have started since the look */
	struct table variables; /* the name of each awaited object */
};

/* The id of the live thread with this ident, or 0. It need not be in the list. */
int python_tid_of_ident(struct python_threads *threads, uint64_t ident);
/* Fills in the thread's wait, and its holder if the runtime records that. */
void python_find_wait(struct python_threads *threads, struct python_thread *thread);
/* Infers the holders of the other waits, once all are known. */
void python_find_holders(struct python_threads *threads);

/* Locks are structs of C that no header describes. Each has these words after the object's header. */
enum {
	LOCK_HANDLE = 0,
	LOCK_OWNER = 8,      /* of an RLock, and of a SemLock: an ident */
	SEMLOCK_COUNT = 16,  /* how often this process has acquired it */
	SEMLOCK_MAXIMUM = 20 /* 1 for a lock */
};

static inline uint64_t python_lock_word(const struct python *python, uint64_t lock, int offset)
{
	return python_member(python, lock, python->at->object_size + offset);
}

/* The `shared_id` of a SemLock, or 0. */
uint64_t python_shared_id(struct python *python, uint64_t lock);
