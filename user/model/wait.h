/* A *wait* is what a thread sleeps on. Whether it can end by itself is a separate matter: a wait with a
 * timeout, or one in D state, names its futex or its descriptors like any other.
 *
 * A wait is *indefinite* if only another thread or process can end it. Only those are part of a deadlock. */
#pragma once

#include "base/arena.h"
#include "model/syscall.h"
#include "model/wait_kinds.h"

#define AS_ENUMERATOR(id, ...) WAIT_##id,
enum wait_kind {
	WAIT_KIND_TABLE(AS_ENUMERATOR) WAIT_KINDS
};
#undef AS_ENUMERATOR

enum {
	/* The wait graph follows a thread that waits on up to this many descriptors. One with more has an
	 * empty `awaited`, unless the snapshot `explains`. */
	MOST_POLLED = 8,
	MOST_AWAITED = 256 /* then it lists up to this many, and leaves out the rest */
};

/* Which member of the union in `struct wait` is in use. */
enum wait_object {
	ON_NOTHING,
	ON_FUTEX,
	ON_CHILD,
	ON_FD,
	ON_TWO_FDS,
	ON_FD_SET,
	ON_FILE_RANGE,
	ON_PATH
};

enum wait_trait {
	FOLLOWED = 1 << 0,        /* analysis can tell who would end it */
	CANCELLABLE = 1 << 1,     /* pthread_cancel() ends it */
	NAMES_FILES = 1 << 2,     /* it names files, which the thread's `awaited` lists */
	POLLS = 1 << 3,           /* it waits for readiness, as an event loop does */
	MAY_AWAIT_CHILD = 1 << 4, /* parents commonly wait for a child in this way */
	PINS_FILES = 1 << 5,      /* the kernel holds a reference to each of its files meanwhile */
	/* The kernel holds them only if another thread could close the descriptor. */
	PINS_SHARED_FILES = 1 << 6,
	/* An ordinary blocking call on a descriptor. */
	FILE_CALL = FOLLOWED | CANCELLABLE | NAMES_FILES | PINS_SHARED_FILES
};

struct wait_kind_info {
	enum wait_object object;
	unsigned traits;
};

extern const struct wait_kind_info wait_kinds[WAIT_KINDS];
extern const char *const wait_kind_names[WAIT_KINDS];

/* How the kernel keeps the thread asleep. */
enum sleep_mode {
	SLEEP_INTERRUPTIBLE,
	SLEEP_UNINTERRUPTIBLE, /* D state: no signal handler runs until the kernel lets it go */
	SLEEP_FROZEN,          /* a freezer has taken it out of its wait, and it goes back at the thaw */
	SLEEP_MODES
};

/* How a call was given its timeout. */
enum deadline_form {
	DEADLINE_NONE,
	DEADLINE_UNKNOWN,  /* it has one, and the call's arguments do not say when */
	DEADLINE_LENGTH,   /* as a duration in a register */
	DEADLINE_TIMESPEC, /* as a duration in memory; so is DEADLINE_TIMEVAL */
	DEADLINE_TIMEVAL,
	DEADLINE_ABSOLUTE, /* as an absolute time in memory */
	DEADLINE_FORMS
};

struct deadline {
	enum deadline_form form;
	uint64_t address; /* of a timeout that is passed in memory */
	nsec_t length;    /* 0 if unknown; a sleep's length is read with the thread's `awaited` fact */
};

struct futex_wait {
	uint64_t address;
	int expected;  /* the value that the word had when the thread went to sleep */
	bool shared;   /* other processes can wake it */
	bool plain;    /* the operation is FUTEX_WAIT, as for glibc's locks */
	bool inherits; /* it is priority-inheriting */
	/* The word is in the thread's own stack frame. glibc sleeps on such a word when the kernel has
	 * refused to lock a mutex because it would deadlock. */
	bool in_own_frame;
};

struct wait {
	enum wait_kind kind;
	enum sleep_mode sleep;
	enum syscall_id call;
	int call_number; /* the architecture's own, only to name a call that has no id; -1 if there is none */
	struct deadline deadline;
	union {
		struct futex_wait futex;
		int child; /* its pid in the waiter's own namespace, or 0 for any */
		int fd;
		struct {
			int from;
			int to;
		} two_fds;
		struct {
			uint64_t array; /* the address of poll()'s array */
			int count;
		} fd_set;
		struct {
			uint64_t request; /* the address of the `struct flock` */
			int fd;
			bool per_process; /* a POSIX lock, and not an open file description's */
		} file_range;
		uint64_t path;           /* its address */
		uint64_t object_bits[2]; /* all of the above, to compare them; never saved */
	};
};

/* The wait of a thread that is running, or has just run. */
#define NO_WAIT ((struct wait){.call_number = -1})

static inline bool wait_has(const struct wait *wait, enum wait_trait trait)
{
	return wait_kinds[wait->kind].traits & trait;
}

static inline bool wait_is_on_futex(const struct wait *wait)
{
	return wait_kinds[wait->kind].object == ON_FUTEX;
}

/* `sleep infinity` asks for more than this. */
#define ENDLESS_SLEEP (3650 * DAY)

static inline bool wait_will_time_out(const struct wait *wait)
{
	return wait->deadline.form != DEADLINE_NONE && wait->sleep == SLEEP_INTERRUPTIBLE;
}

static inline bool wait_is_indefinite(const struct wait *wait)
{
	return wait_has(wait, FOLLOWED) && wait->deadline.form == DEADLINE_NONE &&
	       wait->sleep == SLEEP_INTERRUPTIBLE;
}

/* Its kind if it is indefinite, and else WAIT_NONE. */
static inline enum wait_kind wait_indefinite_kind(const struct wait *wait)
{
	return wait_is_indefinite(wait) ? wait->kind : WAIT_NONE;
}

/* The futex of an indefinite wait, or 0. */
static inline uint64_t wait_indefinite_futex(const struct wait *wait)
{
	return wait_is_on_futex(wait) && wait_is_indefinite(wait) ? wait->futex.address : 0;
}

/* A sleep whose length can be read from memory. */
static inline bool wait_is_measurable_sleep(const struct wait *wait)
{
	return wait->kind == WAIT_SLEEP && wait_will_time_out(wait) &&
	       wait->deadline.form == DEADLINE_TIMESPEC;
}

/* pthread_once() waits on the value 1, plus 4 for each fork since the program began. */
static inline bool futex_may_be_for_once(const struct futex_wait *futex)
{
	return futex->plain && !futex->shared && futex->expected % 4 == 1 && futex->expected < 256;
}

/* The same call on the same object. The length of a timeout may differ. */
bool wait_is_same(const struct wait *a, const struct wait *b);
/* "read", "system call 243" or "the kernel". */
const char *wait_syscall_name(struct arena *arena, const struct wait *wait);
