/* The traced events that a snapshot keeps: few enough to go on for years, and those that explain a hang. */
#pragma once

#include "model/snapshot.h"

/* Call it after each verdict: what a process did is forgotten once it has been seen to be gone. */
void history_prune(struct snapshot *snapshot, const struct verdict *verdict);
