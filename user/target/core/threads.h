/* Turns the threads of a core into the records that a look at the live process would have given. */
#pragma once

#include "target/core/core.h"

/* Fills in core->records. The address space must have been built. */
void core_threads_build(struct core *core);

struct task_record *core_find_record(const struct core *core, int tid);
/* Gives the record these registers, if they are those of a blocking call that a signal handler has
 * interrupted. Returns whether they are. */
bool core_adopt_interrupted_call(struct core *core, struct task_record *record,
                                 const struct registers *registers);
