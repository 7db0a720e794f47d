/* One reading of the locks that fork takes. */
#pragma once

#include "model/process.h"
#include "target/target.h"

struct fork_lock_sample {
	int flag;        /* ptmalloc's initialisation flag */
	bool held;       /* list_lock and the main arena's lock both are */
	int stdio_owner; /* the thread that holds list_all_lock; 0 for none, and -1 if it cannot be told */
};

int fork_locks_sample(struct target *target, const struct process_libc *libc, struct fork_lock_sample *ret);
