/* When `watch` reads the threads of a language. A runtime's own threads keep waking, so what was read is
 * stale at almost every scan, and reading it each time would cost more than all the rest. */
#pragma once

#include "model/snapshot.h"

/* Defers the processes that were read lately. Call after a scan's first look. */
void language_schedule(struct snapshot *snapshot);
/* For a new finding, which is reported once and so has to name all its victims. */
void language_defer_none(struct snapshot *snapshot);
/* These may be in a hang, and are read at every scan for a while, so that a finding does not go missing. */
void language_note_suspects(struct snapshot *snapshot, const int_vec *pids);
