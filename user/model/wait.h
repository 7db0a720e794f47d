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
	WAIT_KINDS
};

struct wait {
	enum wait_kind kind;
	int syscall;
	/* A futex word, or the argument in memory that says what is waited for. */
	uint64_t address;
	/* A futex's expected value, a descriptor, a count of them, or a child's pid in its own namespace. */
	int value;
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
	bool for_writing;
	struct peer peer;
};

/* As for a FIFO that has no other end yet. Its address is the path's. */
static inline bool wait_is_opening(const struct wait *wait)
{
	return wait->kind == WAIT_NONE && wait->address;
}

const char *wait_syscall_name(struct arena *arena, const struct wait *wait);
