/* Helpers for the findings in which a process is stuck for good, so that the only remedy is to kill it. */
#pragma once

#include "analyze/findings/finding_class.h"

/* The first node of this type in the finding's core, or NULL. */
const struct node *lock_finding_first(const struct finding_builder *builder, enum node_type type);
/* Of a cycle's processes that a signal can end, the youngest, since it has the least work to lose. NULL if
 * there is none. */
const struct process *lock_finding_process_to_kill(struct analysis *analysis,
                                                   const struct finding_builder *builder);
/* "pid 7 (server) in web.service" */
const char *lock_finding_who(struct analysis *analysis, const struct finding_builder *builder);
/* The call that the first thread of the finding's core waits in. */
const char *lock_finding_call(struct analysis *analysis, const struct finding_builder *builder);
/* Sets the finding's kill command and its unit. Returns the cause for the fingerprint, for the class's
 * explain() to return. */
const char *lock_finding_finish(struct analysis *analysis, struct finding_builder *builder);
