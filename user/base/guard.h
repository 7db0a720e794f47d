/* Reading a process can block for ever: behind its memory-map lock, or on its dead file server. So can
 * writing a file. So such calls are *guarded*: they run on a worker thread, which is abandoned if it gets
 * stuck. Only one thread may call these functions. */
#pragma once

#include "base/arena.h"

/* Work that is on no process takes one of these in place of a pid. */
enum guard_key {
	GUARD_STATE_FILE = -6,
	GUARD_EVIDENCE_FOLDER,
	GUARD_METRICS_FILE,
	GUARD_JOURNAL,
	GUARD_SYSTEM_CONTAINERS,
	GUARD_USERS_CONTAINERS
};

typedef int (*guarded_work)(struct arena *arena, void *arguments);

/* Runs the work on a copy of the arguments, which therefore must not point to the caller's memory. When the
 * work returns, the arguments are copied back and what it allocated moves to `keep`. Fails with -ETIMEDOUT if
 * the work is stuck, and at once while earlier work on the same pid still is. */
int guard_run(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep);
/* For work that may sleep longer than a second when all is well. */
int guard_run_patiently(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep,
                        nsec_t patience);

/* For work that nothing depends on. If it is stuck, guard_timeouts() does not count it, so no fact fails. */
int guard_run_optional(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep,
                       nsec_t patience);

/* For guarded work that carries on after a failed read. guard_run() then fails with this error, so that
 * "could not be read" is not mistaken for "is not there". */
void guard_note_failure(int error);

/* How many runs have failed with -ETIMEDOUT so far. */
unsigned guard_timeouts(void);

/* Opens a regular file to read. Devices and FIFOs are refused without being opened. With a root, the path
 * and its links cannot lead out of it. */
int guard_open(int pid, const char *path, const char *root);
