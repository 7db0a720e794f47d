/* glibc's threads and locks, as `struct runtime` asks for them. */
#pragma once

#include "runtime/runtime.h"

enum {
	LOCK_CONTENDED = 2 /* the word of a held lock that has waiters */
};

extern const struct runtime glibc_runtime;
/* musl, static and 32-bit programs, and those whose libc has not been read. It takes glibc's layouts as a
 * guess. */
extern const struct runtime other_libc_runtime;

int glibc_read_thread_id(struct target *target, int tid, int *ret);
int glibc_read_lock(struct target *target, const struct process *process, const struct thread *waiter,
                    struct lock_words *lock);
struct lock_identity glibc_mutex(const struct futex_wait *futex, const struct lock_words *words);
/* A lock that names no owner. */
struct lock_identity glibc_opaque_lock(const struct stack *stack, const char *name);
