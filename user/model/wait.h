/* What a thread is blocked in, and the descriptors that it is blocked on. */
#pragma once

#include "base/arena.h"
#include "model/fact.h"

enum wait_kind {
	WAIT_NONE,    /* running, stopped, or blocked in a way that we do not follow */
	WAIT_TIMEOUT, /* it wakes by itself */
	WAIT_IDLE,    /* on a futex that is no lock: a condition variable or a semaphore */
	WAIT_LOCK,    /* on a futex that looks like a contended lock */
	WAIT_JOIN,
	WAIT_CHILD,
	WAIT_SIGNAL,
	WAIT_READ,
	WAIT_WRITE,
	WAIT_POLL,
	WAIT_SELECT,
	WAIT_EPOLL,
	WAIT_EVENTS, /* on more descriptors than we follow */
	WAIT_FLOCK,
	WAIT_RECORD_LOCK,
	WAIT_SPLICE, /* to move data from one descriptor to another */
	WAIT_KINDS
};

struct wait {
	enum wait_kind kind;
	int syscall;
	/* A futex word, or the argument in memory that says what is waited for. */
	uint64_t address;
	/* A futex's expected value, a descriptor, a count of them, or a child's pid in its own namespace. */
	int value;
	int output;    /* the descriptor that a splice writes to */
	bool shared;   /* a futex that other processes can wake */
	bool inherits; /* a priority-inheriting futex; with WAIT_IDLE, perhaps a refused one */
	bool plain; /* FUTEX_WAIT, the operation of glibc's locks; or a record lock that is the process's */
	nsec_t timeout; /* of WAIT_TIMEOUT; 0 if unknown. A sleep's is read with what it awaits */
};

enum descriptor_kind {
	DESCRIPTOR_OTHER,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_FIFO,
	DESCRIPTOR_UNIX_SOCKET,
	DESCRIPTOR_TCP_SOCKET,
	DESCRIPTOR_FILE,
	DESCRIPTOR_EVENT, /* an eventfd or a signalfd: only the process itself, or a signal, wakes it */
	DESCRIPTOR_KINDS
};

struct file_lock {
	bool whole_file; /* flock(); it never conflicts with a record lock */
	bool per_process;
	bool exclusive;
	bool range_is_guessed; /* it was counted from the file's end, and is taken as the whole file */
	uint64_t start;
	uint64_t last;
};

struct descriptor {
	enum descriptor_kind kind;
	int fd;
	uint64_t device;
	uint64_t inode;
	const char *path;
	bool reads;
	bool writes;
	struct file_lock lock; /* of a file: held through this descriptor, or waited for */

	/* The kernel's counts for a held one. Descriptors that come from one open() share a description. */
	int description; /* a number for it, within one scan */
	int references;  /* to the description, from anywhere */
	int uses;        /* of those: this descriptor, the calls blocked on it, and the file's mappings */
	int openings;    /* of a pipe: the descriptions of this end */
};

/* The far end of a connected socket. */
struct peer {
	enum fact fact;
	const char *path; /* where it listens: a path, or else a port */
	int port;
	int local_port;
	bool unaccepted;
};

struct awaited {
	struct descriptor descriptor;
	bool for_writing; /* of a pipe: it is the write end, so that only the read end's holders can wake it
	                   */
	bool for_hangup;  /* it is polled only for the closing of its other end */
	bool is_ready;    /* the end of a splice that is not waited for */
	bool holds_lock;  /* its own description has a lock on the file, which never stands in its way */
	struct peer peer;
};

/* No signal makes glibc give up such a wait: after the handler it waits again. */
static inline bool wait_is_on_futex(const struct wait *wait)
{
	return wait->kind == WAIT_LOCK || wait->kind == WAIT_JOIN || wait->kind == WAIT_IDLE;
}

/* pthread_once() waits for a 1, plus 4 for each fork since the program began. */
static inline bool wait_may_be_for_once(const struct wait *wait)
{
	return wait->plain && !wait->shared && wait->value % 4 == 1 && wait->value < 256;
}

static inline bool wait_is_polling(const struct wait *wait)
{
	return wait->kind == WAIT_POLL || wait->kind == WAIT_SELECT || wait->kind == WAIT_EPOLL ||
	       wait->kind == WAIT_EVENTS;
}

static inline bool wait_is_same(const struct wait *a, const struct wait *b)
{
	return a->kind == b->kind && a->syscall == b->syscall && a->address == b->address &&
	       a->value == b->value;
}

/* As for a FIFO that has no other end yet. Its address is the path's. */
static inline bool wait_is_opening(const struct wait *wait)
{
	return wait->kind == WAIT_NONE && wait->address;
}

const char *wait_syscall_name(struct arena *arena, const struct wait *wait);
