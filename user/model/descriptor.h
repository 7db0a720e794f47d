/* Open files of a process: those that it *holds*, and those that one of its threads *awaits*. */
#pragma once

#include "base/arena.h"
#include "model/fact.h"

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
	struct fact fact;
	const char *path; /* where it listens: a path, or else a port */
	int port;
	int local_port;
	bool unaccepted;
};

struct awaited {
	struct descriptor descriptor;
	/* Of a pipe: this is the write end, so only those who hold the read end can wake it. */
	bool for_writing;
	bool for_hangup; /* it is polled only for the closing of its other end */
	bool is_ready;   /* the end of a splice that is not waited for */
	bool holds_lock; /* its own description has a lock on the file, which never stands in its way */
	struct peer peer;
};
