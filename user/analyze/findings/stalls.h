/* `stopped-holder`, `leaked-descriptor`, `peer-stalled` and `unanswered-prompt`: the hangs that are no cycle.
 */
#pragma once

#include "analyze/why/trail.h"

/* Sets the summary and the advice. `waiters` is how many threads wait for the culprit directly. Returns the
 * text for the fingerprint. */
const char *stall_explain(struct inquiry *inquiry, const struct stall *stall, size_t waiters,
                          struct finding *finding);
