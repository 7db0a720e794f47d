/* A finding's *site* is a digest that is narrower than its fingerprint. To a fingerprint every script of one
 * interpreter looks alike, so a site also covers the script, and the frames of the threads in question. */
#pragma once

#include "analyze/graph/analysis.h"

/* The text for one member of a hang. Without a thread it has no frames. */
const char *site_of(struct analysis *analysis, const struct process *process, const struct thread *thread);
/* The text for the members of a root's core (analyze/explain/finding_builder.h). */
const char *site_of_nodes(struct analysis *analysis, const node_vec *core);
