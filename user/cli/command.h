/* Starts, reaps and ends the command of `watch -- COMMAND`. */
#pragma once

#include "engine/scan/scanner.h"

struct child {
	int pid;    /* 0 once it has been reaped */
	int status; /* as a shell gives it */
};

/* The libc that the program will map, or NULL if that cannot be determined. */
const char *command_find_libc(struct arena *arena, const char *program);
/* Logs why on failure. The command's orphans become our children, so that they stay in scope. */
int command_start(struct child *child, char **argv, bool stdout_to_stderr);
/* Returns whether any child is left. */
bool command_reap(struct child *child);
/* Ends the command and all its descendants: with SIGTERM, and soon after with SIGKILL. */
void command_end(struct child *child, struct scanner *scanner);
