/* Takes traced events from the inbox into the history. */
#pragma once

#include "model/snapshot.h"
#include "probe/event_queue.h"

/* Unwinds the letters' stacks, and leaves in the mail only those that belong to the scope. */
void event_intake_filter(struct event_batch *batch, const struct snapshot *snapshot);
/* After a look: a process that a probe has told of is in scope, and is examined however young it is. */
void event_intake_mark_traced(struct snapshot *snapshot);
