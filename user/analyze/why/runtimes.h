/* Language runtimes keep their own locks and frames, which are not read. This recognises them by a thread's
 * stack, so that an answer can say what it lacks. */
#pragma once

#include "analyze/graph/analysis.h"

/* Whether the thread runs in a runtime whose housekeeping threads always wake at timeouts, and whose main
 * thread commonly waits for good. */
bool runtime_ticks_by_itself(struct analysis *analysis, const struct process *process,
                             const struct thread *thread);
bool runtime_is_unread(const struct stack *stack);
/* Adds a gap if the thread's stack, which must be known, is in such a runtime. */
void runtime_note_unread(struct analysis *analysis, const struct thread *thread);
