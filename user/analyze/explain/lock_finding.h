/* What the findings share in which a process is stuck for good, so that the way out is to kill it. */
#pragma once

#include "analyze/findings/finding_class.h"

/* The first node of this type in the finding's core, or NULL. */
const struct node *lock_finding_first(const struct finding_builder *builder, enum node_type type);
/* "pid 7 (server) in web.service" */
const char *lock_finding_who(struct analysis *analysis, const struct finding_builder *builder);
/* The call that its first thread waits in. */
const char *lock_finding_call(struct analysis *analysis, const struct finding_builder *builder);
/* Advises the kill and sets the unit. Returns what a class's explain() has to. */
const char *lock_finding_finish(struct analysis *analysis, struct finding_builder *builder);
