/* Signal handlers. One can run though every thread of its process is blocked: it can feed or close a pipe,
 * release a file lock, or break off any wait but a futex's. So a hang is proven only if no signal is to be
 * expected: from a timer, from a child's exit, or as the program's ordinary input. A request to terminate is
 * not one, since that is somebody stepping in. */
#pragma once

#include "analyze/graph/analysis.h"

/* For a node that a handler of this process could free: one of its threads, or something that it holds. */
void handlers_may_free(struct analysis *analysis, struct node *node, const struct process *process);
/* For a thread that waits on a futex. */
void handlers_may_give_up(struct analysis *analysis, struct node *thread);
/* A sentence on a signal that the process takes as its ordinary input, or NULL. */
const char *handlers_ordinary_input(struct analysis *analysis, const struct process *process);
/* After solve(): asks for the handlers of the processes that look stuck. Until then they are only suspected.
 */
void handlers_finish_search(struct analysis *analysis);
