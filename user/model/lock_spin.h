/* A *lock spin* is a thread's loop that does nothing but try a lock in its process's private memory, with or
 * without a short sleep. In a forked child with no other thread, nobody is left to release that lock. */
#pragma once

#include "model/fact.h"
#include "model/stack.h"

/* The thread keeps running, so no look can tell that this is still true. It is sampled again instead, at
 * growing intervals. */
struct lock_spin {
	struct fact fact;
	bool is_found;
	struct stack stack;
	nsec_t due;   /* when to sample again; never saved */
	nsec_t pause; /* never saved */
};
