/* The gaps of a core file: what no core has, what this one has lost, and which files are missing. */
#pragma once

#include "model/snapshot.h"
#include "target/core/core.h"

/* `in_handler` says that a crash handler has been left out of a stack. */
void core_gaps_add_limits(struct snapshot *snapshot, struct core *core, bool in_handler);
/* Call these after the scan, since they depend on what it has read. */
void core_gaps_add_gil(struct snapshot *snapshot, struct core *core);
void core_gaps_add_files(struct snapshot *snapshot, const struct core *core);
