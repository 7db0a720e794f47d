/* What a thread that runs or keeps waking did while it was *observed*: for a moment, and only because a
 * person asked. No buffer's contents are recorded. */
#pragma once

#include "model/descriptor.h"
#include "model/stack.h"
#include "model/wait.h"

/* One system call that a thread made on one object with one kind of result, however often. The kinds of
 * result are each errno, 0, and any positive number. */
struct repeated_call {
	/* The wait that the call would be if it blocked: a lock that it only tries is a WAIT_FLOCK or a
	 * WAIT_RECORD_LOCK, and a path that it looks for is a WAIT_OPEN. */
	struct wait wait;
	VEC(struct awaited) awaited;
	const char *name;  /* of the system call */
	const char *child; /* if short-lived descendants made the calls, their program; else NULL */
	int64_t count;
	nsec_t span;     /* from the first to the last */
	int error;       /* an errno, or 0 */
	int64_t total;   /* the sum of the results, such as bytes */
	bool is_guessed; /* it was not seen, but inferred from the files that the process has open */
};

/* A program that a thread's new descendants ran. */
struct child_runs {
	const char *program;
	int64_t count;
	int64_t failures; /* how many did not exit with 0; known only if calls were traced */
	nsec_t span;
};

struct activity {
	int tid;
	nsec_t length;
	bool is_traced; /* all of its system calls were counted, which takes BPF */
	VEC(struct repeated_call) calls;
	VEC(struct child_runs) children;
	struct stack stack; /* the one that most samples found */

	/* From /proc. */
	int looks;
	int looks_running; /* those that found it on a CPU, or waiting for one */
	int64_t sleeps;
	struct wait rest; /* the wait that it was seen asleep in, with the length of its timeout */
	nsec_t cpu_time;
	int64_t reads; /* the kernel counts read() and write() here, but not recv() and send() */
	int64_t writes;
	int64_t bytes;
	int64_t faults; /* of pages: a thread that touches new memory gets on */

	/* From samples of it on a CPU. A *state* is the registers and the top of the stack: a thread that
	 * computes is seldom twice in the same one. */
	int samples;
	int states;
	int kernel_samples; /* those that found it in a system call or a page fault */
};

struct activities {
	struct fact fact;
	VEC(struct activity) of_threads; /* by tid */
	nsec_t observed_at;              /* never saved */
};

/* Whether it hardly slept. */
static inline bool activity_is_restless(const struct activity *activity)
{
	return activity->looks && activity->looks_running >= activity->looks - activity->looks / 4;
}
