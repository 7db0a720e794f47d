/* The command of `watch -- COMMAND`. */
#pragma once

#include "engine/scan/scanner.h"

struct child {
	int pid;    /* 0 once it has been reaped */
	int status; /* as a shell gives it */
};

/* The libc that it will map, or NULL if that cannot be told. */
const char *command_find_libc(struct arena *arena, const char *program);
/* Says why on failure. Its orphans become our children, so that they stay in scope. */
int command_start(struct child *child, char **argv, bool stdout_to_stderr);
/* Returns whether any child is left. */
bool command_reap(struct child *child);
/* Ends it and all that it started: with SIGTERM, and soon after with SIGKILL. */
void command_end(struct child *child, struct scanner *scanner);
