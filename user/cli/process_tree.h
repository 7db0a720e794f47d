/* The *tree* is a command that we have started, with all its descendants. We adopt its orphans, so none can
 * leave it. Nothing here allocates memory or takes a lock, so it still works after another thread has
 * crashed. */
#pragma once

#include "base/base.h"

enum {
	MOST_STRANGERS = 64
};

struct process_tree {
	int command; /* its pid; 0 once it has been reaped */
	int status;  /* as wait() gives it */
	bool has_procfs;
	/* Children that we had before the command, such as the reader of a shell's `2> >(tee log)`. */
	int strangers[MOST_STRANGERS];
	int stranger_count;
};

/* Call it before the command starts, and then set `command`. */
void process_tree_open(struct process_tree *tree);
/* Returns whether any child is left. */
bool process_tree_reap(struct process_tree *tree);
/* Sends the signal to the command, and to those of its descendants that are in our process group. */
void process_tree_signal_group(const struct process_tree *tree, int signal);
/* Ends every process, with SIGTERM and soon after with SIGKILL. Returns false if some outlast both. */
bool process_tree_end(struct process_tree *tree);
/* The command's exit status, as a shell gives it. */
int process_tree_status(const struct process_tree *tree);
