/* A thread's *trail* says what it waits for and where that ends, whether or not the wait can end by itself.
 * It is a few *hops*, such as "waits for the lock" and "is held by", that lead to the next thread's trail. */
#pragma once

#include "analyze/why/habit.h"

/* How well a trail explains a hang. Of a process's threads, a parent's children or a poll's descriptors, the
 * heaviest is followed, and the heaviest answer is printed first. */
enum weight {
	WEIGHT_IDLE,
	WEIGHT_TIMER,
	WEIGHT_UNREAPED, /* a zombie that nobody waits for */
	WEIGHT_BUSY,
	WEIGHT_QUIET, /* a pipe or connection on which nothing comes, which may be normal */
	WEIGHT_UNKNOWN,
	WEIGHT_TERMINAL,
	WEIGHT_PAUSED, /* stopped, and nobody is known to wait for it */
	WEIGHT_NO_WAKER,
	WEIGHT_UNANSWERED, /* a request has had no answer */
	WEIGHT_HELD,       /* a lock is held, or a pipe is full */
	WEIGHT_KERNEL,
	WEIGHT_UNTAKEN, /* what was sent has not arrived, or has not been read */
	WEIGHT_SPINNING,
	WEIGHT_ABANDONED, /* it rests on a prompt, a zombie or a left-behind process */
	WEIGHT_STALLED,   /* a mount or a device stands still */
	WEIGHT_STOPPED,
	WEIGHT_LOOP, /* a cycle that a timeout or a signal may end */
	WEIGHT_DEADLOCK
};

/* One end of a hop. It becomes a chain's node only if it is printed, since that asks for more facts. The
 * first member that is set decides what it is. */
struct spot {
	const struct node *node;
	const struct thread *thread;
	const struct process *process; /* also set with `thread` */
	const char *name;
	enum node_type type; /* of what has only a name */
};

struct hop {
	struct spot from;
	struct spot to;
	const char *format; /* a literal, in which %s stands for `to` */
	const char *suffix; /* or NULL */
	bool guessed;
};

/* What sets an end apart from others with its type of cause, for the advice. */
enum end_detail {
	END_PLAIN,
	END_LOCK,
	END_FULL,       /* a pipe or socket that is not drained, or a terminal that takes no output */
	END_LEAK,       /* only left-behind processes have it */
	END_PROMPT,     /* a shell at its prompt, which is idle unless it holds something up */
	END_BACKGROUND, /* stopped for using its terminal from the background */
	END_SHORTAGE,   /* a call keeps failing for want of descriptors or of room */
	END_SESSION,    /* a database session with an open transaction */
	END_RETRIED,    /* a call that keeps failing, and so does not sleep in the kernel */
	END_AT_WORK,    /* a mount or a device that is slow, or is not yet known to stand still */
	END_KERNEL_LOCK,
	END_USERFAULT,
	END_CORE_PIPE,
	END_UNREAPED, /* a parent that leaves a zombie in a PID namespace that is ending */
	END_PATH      /* a FIFO that has no other end, or a file that is looked for */
};

struct end {
	enum cause_type type;
	enum end_detail detail;
	struct spot spot;
	const struct process *process;   /* where the trail ends; never NULL */
	const struct thread *thread;     /* a thread of that process; never NULL */
	const char *clause;              /* what that process does: "is stopped" */
	const struct awaited *awaited;   /* the descriptor in question, or NULL */
	process_vec holders;             /* all that have that descriptor's lock or other end */
	const struct root *root;         /* of a deadlock that the solver has found, or NULL */
	const char *fix;                 /* in place of the usual one for its type, or NULL */
	const char *note;                /* or NULL */
	const struct resource *resource; /* the mount, device or limit in question, or NULL */
};

/* A hang that is no cycle: a finding, once it is --min-age old. */
struct stall {
	const struct trail *origin; /* of the thread that waits for the culprit directly; NULL if no stall */
	enum finding_kind kind;
	const struct process *culprit;
	const struct awaited *awaited; /* what the origin waits on, or NULL */
	nsec_t since;
	const struct kernel_cause *kernel; /* if set, `culprit` is only the origin's process */
};

struct trail {
	const struct process *process;
	const struct thread *thread;
	struct habit habit;
	const struct repeated_call *attempt; /* if set, `thread` is a copy that waits as this call would */
	const struct trail *self;            /* the finished trail, of which this may be a draft */

	enum answer_state state;
	enum weight weight;
	const char *goal; /* what it waits for: "clients on port 80"; NULL if the first hop says so */
	VEC(struct hop) hops;
	const struct trail *next; /* or NULL */
	const struct node *stuck; /* if set, the solver's graph has the rest of the way */
	int length;               /* in threads, to the end */
	struct end end;
	struct stall stall;
	nsec_t since;
	bool since_is_lower_bound;

	bool serves;        /* it waits on a listener, or on a connection that it has accepted */
	bool listens;       /* it waits for new connections, or relays a terminal */
	bool is_inward;     /* it is idle on pipes of its own, or of its idle children */
	bool passes_kernel; /* it, or a thread further on, waits inside the kernel */
	bool is_worth_observing;
	bool is_open;     /* it is still being worked out, so whatever reaches it has found a cycle */
	bool was_reached; /* while it was open */
};

typedef VEC(const struct trail *) trail_vec;

struct inquiry {
	struct analysis *analysis;
	struct arena *arena;
	struct table trails;             /* by tid */
	struct table of_process;         /* the heaviest trail, by pid */
	struct table companies;          /* see futex_step.c */
	struct table language_companies; /* see language_condition_step.c */
	struct table stalls;             /* a finding's id, by its stall; see stalls.c */
	struct table mentioned;          /* the ids of the findings that an answer has told of */
	trail_vec answered;              /* of all threads in scope, if there are answers */
	trail_vec loops;                 /* the trails that ended at an open one */
	int_vec outsiders;               /* the pids of such trails outside the scope */
	size_t retries;
	int depth;
	struct deadlocks *deadlocks;
	struct search *search;
};

const struct trail *trail_of_thread(struct inquiry *inquiry, const struct process *process,
                                    const struct thread *thread);
/* The heaviest of its threads' trails, leaving out the thread `but`, which may be NULL, and all on the same
 * futex. NULL if there is none. */
const struct trail *trail_of_process(struct inquiry *inquiry, const struct process *process,
                                     const struct thread *but);
/* Whether it ends in a cycle that the solver has not found. */
bool trail_is_loop(const struct trail *trail);
/* Whether `a` explains more than `b`, which may be NULL. */
bool trail_outweighs(const struct trail *a, const struct trail *b);

/* The rest is for the steps (step.h), which fill in a trail. */

/* Adds a hop from where the last one ended, or from the thread. */
struct hop *trail_hop(struct inquiry *inquiry, struct trail *trail, const char *format, struct spot to);
/* Adds a hop to the next trail's thread, and takes over that trail's end. */
struct hop *trail_join(struct inquiry *inquiry, struct trail *trail, const char *format,
                       const struct trail *next);
/* Ends the trail in its own thread, which waits for the goal. The cause's node is where the last hop ended.
 */
void trail_end(struct inquiry *inquiry, struct trail *trail, enum cause_type type, enum weight weight,
               const char *goal);
/* Drops the hops so far. */
void trail_idle(struct inquiry *inquiry, struct trail *trail, const char *goal);
/* For a thread that reads what an ancestor, or its own process, is to write. */
void trail_idle_on(struct inquiry *inquiry, struct trail *trail, const struct process *source);
/* Whether it is a main thread that waits on so few descriptors that it seems to be in one blocking call. */
bool trail_is_in_a_call(const struct trail *trail);
/* After trail_join(): whether the next thread only sleeps or idles, and so is itself the cause. */
bool trail_next_is_asleep(const struct trail *trail);
/* Makes the next trail's process the cause. `deed` is what it does to the waiter: "holds the lock on /x". */
void trail_blame_next(struct inquiry *inquiry, struct trail *trail, enum cause_type type, const char *deed);
/* Marks this thread as the first to wait for a culprit, unless the trail leads to another such thread. */
void trail_stall(struct trail *trail, enum finding_kind kind, const struct process *culprit,
                 const struct awaited *awaited, nsec_t since);
