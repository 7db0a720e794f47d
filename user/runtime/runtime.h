/* A *runtime* is the code in a process that implements its threads and locks: a C library, or a language's
 * own. The kernel shows only a futex. The runtime knows which lock that is, and whose.
 *
 * The functions that take a target read it, and are for collect/. The others are pure, and
 * are for analyze/. */
#pragma once

#include "model/process.h"

struct target;

enum lock_owner {
	NOT_A_LOCK,       /* a condition variable or the like, or a lock that other processes can release */
	OWNER_RECORDED,   /* the lock names its owner */
	OWNER_IN_RUNTIME, /* an internal lock with no recorded owner; a thread inside the runtime holds it */
	OWNER_UNKNOWN     /* any thread of the process may hold it */
};

struct lock_identity {
	enum lock_owner owner;
	int owner_tid; /* in the process's own PID namespace; 0 for nobody, and -1 if the owner has exited */
	const char *name; /* "mutex" */
	uint64_t address; /* of the whole lock, if the futex is not at its start; else 0 */
	bool guessed;
	bool may_be_idle;     /* a condition variable would look the same */
	bool renewed_at_fork; /* fork resets this lock, so a child cannot have inherited it locked */
};

/* Whether a thread may hold one of the runtime's own locks. Each value is stronger evidence than
 * the one before. */
enum runtime_use {
	RUNTIME_USE_NONE,
	RUNTIME_USE_UNKNOWN,     /* its stack is incomplete, or changed while it was read */
	RUNTIME_USE_INSIDE,      /* it is in a function that may hold one */
	RUNTIME_USE_INTERRUPTED, /* it is in such a function, and a signal handler has interrupted it */
};

/* The call that a thread waits in, as its programmer would know it. */
struct runtime_call {
	const char *entry;          /* the runtime's function that was called, or NULL */
	const struct frame *caller; /* the program's own frame that called it, or NULL */
};

struct runtime {
	bool proves_owners; /* if false, a wait for one of its locks is a gap in coverage */
	bool (*is_in)(const struct process *process);

	/* Threads. Reads the id that the runtime has recorded for a thread, which is its id in its own PID
	 * namespace; or 0. */
	int (*read_thread_id)(struct target *target, int tid, int *ret);

	/* Frames. With `waits_for_it`, the innermost call is the one that wants the lock, and so does not
	 * hold it. */
	struct runtime_call (*call_of)(const struct stack *stack);
	enum runtime_use (*use_by)(const struct thread *thread, bool waits_for_it);

	/* Locks. read_lock() fills in the words at the lock's address; its waiter may be NULL. */
	int (*read_lock)(struct target *target, const struct process *process, const struct thread *waiter,
	                 struct lock_words *lock);
	struct lock_identity (*identify_lock)(const struct process *process, const struct thread *waiter,
	                                      const struct lock_words *words);
};

/* Whether this could be the first word of an rwlock of glibc that prefers writers, while readers hold it, a
 * writer waits, and more readers queue behind that. */
static inline bool word_may_be_of_queued_readers(uint32_t word)
{
	return word % 8 == 6 && word > 8 && word < 8 * 1024;
}

/* Never NULL: a process that no runtime claims gets one that only guesses. */
const struct runtime *runtime_of(const struct process *process);
