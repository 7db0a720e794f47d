/* Runs a language's reader under the guard, as a whole. A hand-over to the guard's thread for each read would
 * take ten times as long as the read. */
#pragma once

#include "runtime/language.h"

/* Calls learn(), and sets the version and the problem. */
int reading_job_learn(const struct language_runtime *runtime, struct target *target,
                      const struct process *process, void *layout, struct arena *arena,
                      struct process_language *ret);
