/* The kinds of wait, a row each. docs/architecture.md says how to add one.
 *
 *   id         WAIT_id in `enum wait_kind`
 *   saved as   its name in evidence
 *   object     which member of `struct wait` says what it waits on
 *   traits     see `enum wait_trait`
 *   reader     the `struct wait_reader` in collect/waits/ that decodes its system calls and reads
 *              its descriptors
 *   add edges  the function in analyze/waits/ that says who can end it
 *
 * Each layer expands the columns that are its own, so a name that nothing defines fails the build. */
#pragma once

/* clang-format off */
#define WAIT_KIND_TABLE(X) \
/*	  id           saved as       object          traits                                            reader            add edges */ \
	X(NONE,        "none",        ON_NOTHING,     0,                                                no_reader,        no_edges) \
	X(SLEEP,       "sleep",       ON_NOTHING,     0,                                                sleep_reader,     no_edges) \
	X(OPEN,        "open",        ON_PATH,        NAMES_FILES,                                      open_reader,      no_edges) \
	X(IDLE,        "idle",        ON_FUTEX,       FOLLOWED,                                         futex_reader,     idle_wait) \
	X(LOCK,        "lock",        ON_FUTEX,       FOLLOWED,                                         futex_reader,     lock_wait) \
	X(JOIN,        "join",        ON_FUTEX,       FOLLOWED | CANCELLABLE,                           futex_reader,     join_wait) \
	X(CHILD,       "child",       ON_CHILD,       FOLLOWED | CANCELLABLE | MAY_AWAIT_CHILD,         child_reader,     child_wait) \
	X(SIGNAL,      "signal",      ON_NOTHING,     FOLLOWED | CANCELLABLE | MAY_AWAIT_CHILD,         signal_reader,    signal_wait) \
	X(READ,        "read",        ON_FD,          FILE_CALL | MAY_AWAIT_CHILD,                      read_reader,      descriptor_wait) \
	X(WRITE,       "write",       ON_FD,          FILE_CALL,                                        write_reader,     descriptor_wait) \
	X(SPLICE,      "splice",      ON_TWO_FDS,     FILE_CALL,                                        splice_reader,    descriptor_wait) \
	X(POLL,        "poll",        ON_FD_SET,      FILE_CALL | POLLS | PINS_FILES | MAY_AWAIT_CHILD, poll_reader,      descriptor_wait) \
	X(SELECT,      "select",      ON_FD_SET,      FILE_CALL | POLLS | PINS_FILES,                   select_reader,    descriptor_wait) \
	X(EPOLL,       "epoll",       ON_FD,          FOLLOWED | CANCELLABLE | NAMES_FILES | POLLS,     epoll_reader,     descriptor_wait) \
	X(EVENTS,      "events",      ON_FD_SET,      FOLLOWED | CANCELLABLE | POLLS,                   no_reader,        descriptor_wait) \
	X(FLOCK,       "flock",       ON_FD,          FILE_CALL,                                        file_lock_reader, file_lock_wait) \
	X(RECORD_LOCK, "record-lock", ON_FILE_RANGE,  FILE_CALL,                                        file_lock_reader, file_lock_wait)
/* clang-format on */

/* The kinds whose names do not say it all:
 *
 *   NONE    it runs, is stopped, or sleeps in a way that no row decodes
 *   OPEN    it opens a file, such as a FIFO that has no other end yet
 *   IDLE    on a futex that does not look like a lock: a condition variable or a semaphore
 *   LOCK    on a futex that looks like a contended lock
 *   EVENTS  it polls more descriptors than we follow */
