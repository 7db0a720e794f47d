/* A running job is *stalled* once it has made no progress for --min-age. Its processes all sleep with nothing
 * due to wake them, or only loop (job_loop.h), or do not end on the stop signal (stop_signal.h). */
#pragma once

#include "analyze/graph/analysis.h"

struct job_stall {
	process_vec family;            /* its processes, the one that it waits for first */
	const struct process *culprit; /* the one of them that says most */
	int signal;                    /* the stop signal, if that has been sent */
	const char *loop; /* if they keep waking, a clause that says what they do: "only spins" */
	/* What --min-age is counted from. A single scan sees only the last seconds of a loop, so there it is
	 * the job's start. */
	nsec_t judged_since;
};

/* Makes a dead end of such a job. Call after solve(). */
void job_stall(struct analysis *analysis, struct node *node);
