/* How signal handlers affect a verdict. A handler can run even if every thread of its process is blocked: it
 * can write to or close a pipe, release a file lock, or interrupt any wait except a futex wait. So a hang is
 * proven only if no signal is expected: from a timer, from a child's exit, or as the program's *ordinary
 * input*, such as a SIGHUP or SIGUSR1 that it catches. A request to terminate does not count, since that is
 * outside intervention. */
#pragma once

#include "analyze/graph/analysis.h"

/* For a node that a handler of this process could free: one of its threads, or something that it holds. */
void handlers_may_free(struct analysis *analysis, struct node *node, const struct process *process);
/* For a thread that waits on a futex. */
void handlers_may_give_up(struct analysis *analysis, struct node *thread);
/* A sentence on a signal that the process takes as its ordinary input, or NULL. */
const char *handlers_ordinary_input(struct analysis *analysis, const struct process *process);
/* Call after solve(). Asks for the signal handlers of the processes that look stuck. Until those are known,
 * the processes are only suspected. */
void handlers_finish_search(struct analysis *analysis);
