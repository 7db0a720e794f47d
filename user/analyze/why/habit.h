/* A thread's *habit* is what it kept doing while it was observed (model/activity.h). */
#pragma once

#include "analyze/graph/analysis.h"

enum habit_kind {
	HABIT_UNKNOWN, /* it was not observed, or did nothing meanwhile */
	HABIT_TICKS,   /* it wakes and sleeps again, and tries nothing: a heartbeat, or an idle event loop */
	HABIT_POLLS,   /* it tries something that fails, sleeps, and tries again */
	HABIT_SPINS,   /* it repeats itself to no effect, and does not sleep */
	HABIT_WORKS    /* it gets on: it moves data, or its stack keeps changing */
};

struct habit {
	enum habit_kind kind;
	/* What it tries in vain, to be followed like a wait; or NULL. */
	const struct repeated_call *attempt;
	const char *rate;   /* "every second", "310,000 times a second"; never NULL if there is an attempt */
	const char *phrase; /* follows the thread's name: "tries the lock on /x every second" */
	const struct stack *stack; /* the one that most samples found, or NULL */
	const char *note;          /* what could not be seen, as a sentence for the answer; or NULL */
};

/* Uses only what has been observed already. */
struct habit habit_of(struct analysis *analysis, const struct process *process, const struct thread *thread);
