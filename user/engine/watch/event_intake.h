/* Takes traced events from the inbox into the history. */
#pragma once

#include "model/snapshot.h"
#include "probe/event_queue.h"

/* Unwinds the letters' stacks, and leaves in the mail only those that belong to the scope. */
void post_sort(struct mail *mail, const struct snapshot *snapshot);
/* After a look: a process that a probe has told of is in scope, and is examined however young it is. */
void post_mark_traced(struct snapshot *snapshot);
