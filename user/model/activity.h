/* What a thread that runs or keeps waking did while it was *observed*: for a moment, and only because a
 * person asked. No buffer's contents are recorded. */
#pragma once

#include "model/descriptor.h"
#include "model/stack.h"
#include "model/wait.h"

/* One system call that a thread made on one object, however often. */
struct repeated_call {
	/* The wait that the call would be if it blocked: a lock that it only tries is a WAIT_FLOCK or a
	 * WAIT_RECORD_LOCK, and a path that it looks for is a WAIT_OPEN. */
	struct wait wait;
	VEC(struct awaited) awaited;
	int64_t count;
	int error; /* the errno of the last one, or 0 */
};

struct activity {
	int tid;
	nsec_t length;
	VEC(struct repeated_call) calls;
	struct stack stack; /* the one that most samples found */
};

struct activities {
	struct fact fact;
	VEC(struct activity) of_threads; /* by tid */
};
