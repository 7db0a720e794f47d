/* What a language's runtime knows of its threads: their names, their frames, and which of the language's own
 * locks each waits for. To the kernel all such waits are futexes that look idle. */
#pragma once

#include "model/fact.h"
#include "model/stack.h"

enum {
	/* A goroutine that is on no thread gets an id from here on. The kernel's ids end below it. */
	FIRST_GOROUTINE_ID = 1 << 23,
	MOST_GOROUTINES = 1 << 20 /* that are read in one process */
};

/* Which runtime a process runs, besides its C library. */
struct process_language {
	struct fact fact;
	enum language language;
	const char *version; /* or NULL */
	const char *module;  /* the path of the program or library that implements it */
	const char *problem; /* why its threads cannot be read, or NULL */
	bool is_deferred;    /* `watch` has read its threads lately, and saves the cost for now */

	const void *layout;          /* where the runtime keeps things; never saved */
	nsec_t sought_at;            /* when the runtime was looked for; never saved */
	nsec_t read_at;              /* when its threads were last read; never saved */
	nsec_t cost;                 /* the CPU time that this took; never saved */
	nsec_t suspect_until;        /* it may be in a hang, so it is read at every scan; never saved */
	struct sightings *sightings; /* since when each wait has been seen; never saved */
};

enum language_wait_kind {
	ON_SYSTEM_CALL, /* the thread's own state and system call say it all */
	ON_LOCK,
	ON_THREAD_END,
	ON_PROCESS_END,
	ON_FUTURE,
	ON_CONDITION, /* an event, latch, barrier, semaphore or wait group too */
	ON_CHANNEL,   /* to receive, or in a `select` */
	ON_ROOM,      /* to send on a channel, or to add to a full queue */
	ON_WORK,
	ON_TIMER,
	ON_NOBODY,     /* a nil channel, or an empty `select` */
	ON_EVENT_LOOP, /* asyncio has no timer and no callback left */
	ON_INPUT,      /* the last four are a goroutine's waits for a descriptor */
	ON_OUTPUT,
	ON_CLIENTS,
	ON_CONNECTION,
	LANGUAGE_WAIT_KINDS
};

/* How it is known who holds a lock, or who is to end another wait. */
enum holder_basis {
	HOLDER_UNKNOWN,
	HOLDER_RECORDED, /* the runtime names it */
	HOLDER_INFERRED, /* it is inside a `with` block on that lock */
	HOLDER_GUESSED,  /* its code or its variables suggest it */
	HOLDER_STARVED,  /* these workers are to run the task, and all wait for tasks themselves */
	HOLDER_BASES
};

struct language_wait {
	enum language_wait_kind kind;
	const char
		*type; /* as a programmer calls it: "threading.Lock", "the GIL"; NULL if nothing is named */
	const char *variable; /* or NULL */
	uint64_t address;
	uint64_t shared_id; /* of a lock in shared memory: the same in every process that has it */
	int number;         /* a descriptor, or a child's pid in the waiter's own namespace */

	enum holder_basis basis;
	int_vec holders;      /* threads of the same process */
	bool needs_all;       /* it waits for every one of them, and not just for one */
	bool holder_is_gone;  /* it has exited, or it stayed behind in the parent at a fork */
	const char *departed; /* that thread's name, or NULL */

	bool times_out;       /* the program has given it a timeout */
	bool retries;         /* the runtime wakes it now and then, only to wait again */
	bool is_confirmed;    /* its holder did not run while it was read */
	bool anyone_may_end;  /* any thread may release the lock, or interrupt the wait */
	bool handler_may_end; /* so may a signal handler */
	bool is_for_work;     /* the lock only lets idle workers take turns */
	nsec_t since;         /* a lower bound, where the thread's own time says nothing; else 0 */
	uint64_t instance;    /* tells this wait from a later one at the same place; never saved */
	struct stack task;    /* of an event loop: where its main task is suspended */
};

enum thread_role {
	THREAD_OF_PROGRAM,
	THREAD_MAIN,
	THREAD_OF_RUNTIME, /* such as a garbage collector: it runs none of the program's code */
	THREAD_ROLES
};

struct language_thread {
	int tid;
	const char *name; /* or NULL */
	int64_t goroutine;
	int count; /* if above 1, it stands for this many goroutines that are alike */
	enum thread_role role;
	bool is_runnable; /* of a goroutine that is on no thread; never saved */
	struct stack stack;
	struct stack creator; /* of a goroutine: the `go` statement that started it */
	struct language_wait wait;
	VEC(uint64_t) shared_locks; /* the `shared_id` of each that it holds */

	bool is_daemon;   /* the program can end without it; never saved */
	uint64_t pool;    /* the pool that it works for, or 0; never saved */
	bool has_backlog; /* tasks lie in that pool's queue; never saved */
};

typedef VEC(struct language_thread) language_thread_vec;

struct language_threads {
	struct fact fact;
	language_thread_vec threads; /* by tid */
	VEC(uint64_t) semaphores;    /* the `shared_id` of each that the process has mapped */
	const char *omission;        /* a part that could not be read, or NULL */
	int gil_holder;              /* or 0; never saved */
	bool is_cut_short;           /* the reader has reached its limit */
};

extern const char *const language_wait_kind_names[LANGUAGE_WAIT_KINDS];
extern const char *const holder_basis_names[HOLDER_BASES];
extern const char *const thread_role_names[THREAD_ROLES];

/* "Python" */
const char *language_title(enum language language);
/* How to see its threads without hangsnoop. */
const char *language_tool(enum language language);
struct language_thread *language_threads_find(const language_thread_vec *threads, int tid);
