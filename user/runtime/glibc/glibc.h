/* The implementation of `struct runtime` (runtime/runtime.h) for glibc's threads and locks. */
#pragma once

#include "runtime/runtime.h"

enum {
	LOCK_CONTENDED = 2 /* the word of a held lock that has waiters */
};

extern const struct runtime glibc_runtime;
/* The fallback for musl, for static and 32-bit programs, and for processes whose libc has not been read. It
 * guesses that locks have glibc's layouts. */
extern const struct runtime other_libc_runtime;

int glibc_read_thread_id(struct target *target, int tid, int *ret);
int glibc_read_lock(struct target *target, const struct process *process, const struct thread *waiter,
                    struct lock_words *lock);
struct lock_identity glibc_mutex(const struct futex_wait *futex, const struct lock_words *words);
/* A lock that names no owner. */
struct lock_identity glibc_opaque_lock(const struct stack *stack, const char *name);
