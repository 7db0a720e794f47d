/* The *lookout* is the thread of `run` that scans the command's tree, and explains it at a hang or at the
 * deadline. It may block or crash, so the main thread never waits for it without a limit, and shares no lock
 * with it. It is a thread and not a process, since Yama lets only an ancestor read a process. */
#pragma once

#include <stdatomic.h>

#include "cli/options.h"
#include "cli/process_tree.h"
#include "cli/terminal.h"
#include "output/state/accept.h"

enum outcome {
	OUTCOME_OPEN,
	OUTCOME_EXITED,
	OUTCOME_HUNG,
	OUTCOME_OVERDUE
};

/* In the order in which they are passed. */
enum lookout_stage {
	LOOKOUT_STARTING,
	LOOKOUT_SCANNING,
	LOOKOUT_REPORTING, /* it has saved the evidence, and needs the tree no more */
	LOOKOUT_DONE,
	LOOKOUT_FAILED
};

struct lookout {
	const struct options *options;
	struct settings settings;
	int strangers[MOST_STRANGERS]; /* for the settings; the tree's own list changes */
	struct accept_list accepted;
	struct terminal terminal;
	nsec_t deadline;
	_Atomic enum outcome outcome;
	_Atomic enum lookout_stage stage;
};

/* The calling thread gets a SIGCHLD at each change of the outcome or the stage. */
void lookout_start(struct lookout *lookout);
/* Sets the outcome, unless the other thread has been first. Returns the one that holds. */
enum outcome lookout_decide(struct lookout *lookout, enum outcome outcome);
