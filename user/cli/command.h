/* Starts the command of `run` or `watch`. */
#pragma once

#include "base/arena.h"
#include "cli/process_tree.h"

/* The exit statuses of `run` that are its own. They are those of timeout(1). */
enum {
	EXIT_ENDED = 124,
	EXIT_RUN_FAILED,
	EXIT_CANNOT_EXECUTE,
	EXIT_NOT_FOUND
};

/* The libc that the program will map, or NULL if that cannot be determined. */
const char *command_find_libc(struct arena *arena, const char *program);
/* For `watch`. Logs why on failure. */
int command_start(struct process_tree *tree, char **argv, bool stdout_to_stderr);

/* Call it before anything changes how signals are handled. */
void command_remember_signals(void);
/* For `run`, before any thread starts: the command gets the signal mask and dispositions that we were given.
 * If `ret_gate` is not NULL, the command is held back until that descriptor is closed. A command that cannot
 * be executed says why, and exits with 126 or 127. Logs why on failure. */
int command_fork(struct process_tree *tree, char **argv, int *ret_gate);
