/* Reads the locks that glibc's fork takes: stdio's list_all_lock, malloc's list_lock and the main arena's
 * lock. A *sample* is one such read. */
#pragma once

#include "model/process.h"
#include "target/target.h"

struct fork_lock_sample {
	int flag;                   /* ptmalloc's initialisation flag */
	bool held;                  /* list_lock and the main arena's lock are both held */
	int stdio_owner;            /* the thread that holds list_all_lock; 0 for none, and -1 if unknown */
	uint64_t stdio_owner_block; /* the address of that thread's control block */
};

/* `sample` is zero at first, and then the reading before: an owner that has stayed the same is not looked up
 * again. */
int fork_locks_sample(struct target *target, const struct process_libc *libc,
                      struct fork_lock_sample *sample);
