/* Recognises a language by a thread's native frames, so that an answer can say what it lacks. This is for a
 * runtime whose threads were not read: in older evidence, or linked into a program of another name. */
#pragma once

#include "analyze/graph/analysis.h"

/* Whether the thread runs in a runtime whose housekeeping threads always wake at timeouts, and whose main
 * thread commonly waits for good. */
bool runtime_ticks_by_itself(struct analysis *analysis, const struct process *process,
                             const struct thread *thread);
bool runtime_is_unread(const struct process *process, const struct thread *thread);
/* Adds a gap if the thread's stack, which must be known, is in such a runtime. */
void runtime_note_unread(struct analysis *analysis, const struct process *process,
                         const struct thread *thread);
