/* How a failed or looping service last ended, and what it wrote to the journal: the cause, in its own words.
 */
#pragma once

#include "analyze/graph/analysis.h"

/* "exited with status 1" */
const char *last_run_exit(struct arena *arena, const struct unit *unit);
/* Sets the finding's `exit` and `log`. */
void last_run_add(struct analysis *analysis, const struct manager *manager, const struct unit *unit,
                  struct finding *finding);
