/* Takes traced events from the event queue into the history. */
#pragma once

#include "collect/collect.h"
#include "probe/event_queue.h"

/* Drops the events that are not in scope, and unwinds the stacks of the rest. */
void event_intake_filter(struct event_batch *batch, struct collector *collector,
                         const struct snapshot *snapshot);
/* After a look: a process that a probe has told of is in scope, and is examined however young it is. */
void event_intake_mark_traced(struct snapshot *snapshot);
