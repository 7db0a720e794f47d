/* Prunes the *history*, the traced events that a snapshot keeps. It stays small enough for `watch` to run for
 * years, and keeps the events that could explain a hang. */
#pragma once

#include "model/snapshot.h"

/* Call it after each verdict. A process's events are dropped once a scan has seen that it is gone. */
void history_prune(struct snapshot *snapshot, const struct verdict *verdict);
