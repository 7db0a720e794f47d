/* The kinds of wait, a row each. docs/architecture.md says how to add one.
 *
 *   id         WAIT_id in `enum wait_kind`
 *   saved as   its name in evidence
 *   object     which member of `struct wait` says what it waits on
 *   reader     the `struct wait_reader` in collect/waits/ that decodes its system calls and reads
 *              its descriptors
 *   add edges  the function in analyze/waits/ that says who can end it
 *   traits     see `enum wait_trait`
 *
 * Each layer expands the columns that are its own, so a name that nothing defines fails the build. */
#pragma once

/* clang-format off */
#define WAIT_KIND_TABLE(X) \
	X(NONE,        "none",        ON_NOTHING,    no_reader,        no_edges, \
	  0) \
	X(SLEEP,       "sleep",       ON_NOTHING,    sleep_reader,     no_edges, \
	  0) \
	X(OPEN,        "open",        ON_PATH,       open_reader,      no_edges, \
	  NAMES_FILES) \
	X(IDLE,        "idle",        ON_FUTEX,      futex_reader,     idle_wait, \
	  FOLLOWED) \
	X(LOCK,        "lock",        ON_FUTEX,      futex_reader,     lock_wait, \
	  FOLLOWED) \
	X(JOIN,        "join",        ON_FUTEX,      futex_reader,     join_wait, \
	  FOLLOWED | CANCELLABLE) \
	X(CHILD,       "child",       ON_CHILD,      child_reader,     child_wait, \
	  FOLLOWED | CANCELLABLE | MAY_AWAIT_CHILD) \
	X(SIGNAL,      "signal",      ON_NOTHING,    signal_reader,    signal_wait, \
	  FOLLOWED | CANCELLABLE | MAY_AWAIT_CHILD) \
	X(READ,        "read",        ON_FD,         read_reader,      descriptor_wait, \
	  FILE_CALL | MAY_AWAIT_CHILD) \
	X(WRITE,       "write",       ON_FD,         write_reader,     descriptor_wait, \
	  FILE_CALL) \
	X(ACCEPT,      "accept",      ON_FD,         accept_reader,    no_edges, \
	  NAMES_FILES | PINS_SHARED_FILES) \
	X(CONNECT,     "connect",     ON_FD,         connect_reader,   descriptor_wait, \
	  FILE_CALL) \
	X(SPLICE,      "splice",      ON_TWO_FDS,    splice_reader,    descriptor_wait, \
	  FILE_CALL) \
	X(POLL,        "poll",        ON_FD_SET,     poll_reader,      descriptor_wait, \
	  FILE_CALL | POLLS | PINS_FILES | MAY_AWAIT_CHILD) \
	X(SELECT,      "select",      ON_FD_SET,     select_reader,    descriptor_wait, \
	  FILE_CALL | POLLS | PINS_FILES) \
	X(EPOLL,       "epoll",       ON_FD,         epoll_reader,     descriptor_wait, \
	  FOLLOWED | CANCELLABLE | NAMES_FILES | POLLS) \
	X(EVENTS,      "events",      ON_FD_SET,     events_reader,    descriptor_wait, \
	  FOLLOWED | CANCELLABLE | NAMES_FILES | POLLS) \
	X(FLOCK,       "flock",       ON_FD,         file_lock_reader, file_lock_wait, \
	  FILE_CALL) \
	X(RECORD_LOCK, "record-lock", ON_FILE_RANGE, file_lock_reader, file_lock_wait, \
	  FILE_CALL)
/* clang-format on */

/* The kinds whose names do not say it all:
 *
 *   NONE    it runs, is stopped, or sleeps in a way that no row decodes
 *   OPEN    it opens a file, such as a FIFO that has no other end yet
 *   IDLE    on a futex that does not look like a lock: a condition variable or a semaphore
 *   LOCK    on a futex that looks like a contended lock
 *   ACCEPT  it waits for a client, which can come from anywhere
 *   EVENTS  it polls more descriptors than the wait graph follows */
