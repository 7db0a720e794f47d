/* Prepares traced events on their way from the event queue into the snapshot's history. */
#pragma once

#include "collect/collect.h"
#include "probe/event_queue.h"

/* Drops the events that are not in scope, and unwinds the stacks of the rest. */
void event_intake_filter(struct event_batch *batch, struct collector *collector,
                         const struct snapshot *snapshot);
/* After a look: marks each process that has a libc event as in scope, and as one to examine
 * however young it is. */
void event_intake_mark_traced(struct snapshot *snapshot);
