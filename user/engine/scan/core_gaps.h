/* The gaps of a core file: what no core has, what this one has lost, and which files are missing. */
#pragma once

#include "model/snapshot.h"
#include "target/core/core.h"

/* `in_handler` is the thread whose crash handler has been left out of its stack, or 0. */
void core_gaps_add_limits(struct snapshot *snapshot, struct core *core, int in_handler);
/* Call it after the scan, since only the files that were needed count. */
void core_gaps_add_files(struct snapshot *snapshot, const struct core *core);
