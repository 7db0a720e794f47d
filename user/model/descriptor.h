/* Open files of a process. A descriptor is *held* if the process has it open, and *awaited* if one of its
 * threads is blocked on it. */
#pragma once

#include "base/arena.h"
#include "model/socket.h"

enum descriptor_kind {
	DESCRIPTOR_OTHER,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_FIFO,
	DESCRIPTOR_UNIX_SOCKET,
	DESCRIPTOR_TCP_SOCKET,
	DESCRIPTOR_FILE,
	DESCRIPTOR_EVENT,  /* an eventfd, signalfd or pidfd: woken by its own process, a signal or an exit */
	DESCRIPTOR_SOCKET, /* of another protocol; and any held socket, whose protocol is not looked up */
	DESCRIPTOR_TERMINAL,
	DESCRIPTOR_KINDS
};

struct file_lock {
	bool whole_file; /* flock(); it never conflicts with a record lock */
	bool per_process;
	bool exclusive;
	bool range_is_guessed; /* the range uses SEEK_END, so the whole file is assumed */
	uint64_t start;
	uint64_t last;
	int taker; /* of a held lock: the pid that took it, which may have exited since; 0 if unknown */
};

struct descriptor {
	enum descriptor_kind kind;
	int fd;
	uint64_t device;
	uint64_t inode;
	const char *path;
	const char *type; /* the kernel's name for what has no path: "inotify", "timerfd", "UDP" */
	bool reads;
	bool writes;
	struct file_lock lock; /* of a file: held through this descriptor, or waited for */

	/* The kernel's reference counts, for a held descriptor. Descriptors that come from one open() share
	 * an open file description. */
	int description; /* identifies the description within one scan */
	int references;  /* to the description, from anywhere */
	int uses;        /* references explained by this descriptor, calls blocked on it and mappings */
	int openings;    /* of a pipe: how many descriptions have this end open */
	/* Of a pipe, also from the kernel: no byte has ever been read from it, or written to it. */
	bool never_read;
	bool never_written;
};

struct awaited {
	struct descriptor descriptor;
	/* For a pipe: this is the write end, so only holders of the read end can wake the waiter. */
	bool for_writing;
	bool for_hangup; /* it is polled only for the closing of its other end */
	bool is_ready;   /* of a splice's two descriptors, this one is not blocking the call */
	bool holds_lock; /* the waiter's own description has a lock on the file, which cannot block it */
	struct peer peer;
};
