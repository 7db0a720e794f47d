/* Helpers for the findings about systemd jobs: why two jobs are ordered, the timers that a job holds up,
 * advice and the timeline. */
#pragma once

#include "analyze/explain/chain.h"
#include "analyze/findings/finding_class.h"

/* Adds to the link the setting, file and line that order its two jobs. */
void job_link_explain(struct analysis *analysis, const struct node *from, const struct node *to,
                      struct link *link);
/* Why the unit is ordered against the other, or NULL while that is not known. With `may_be_lifted`, it also
 * asks whether they still are. */
const struct ordering *analysis_ordering(struct analysis *analysis, const struct manager *manager,
                                         const char *unit, const char *other, bool may_be_lifted);
/* "After=b.service", or why systemd has added the order. */
const char *ordering_reason(const struct ordering *ordering, const char *unit);
/* Adds the timer that would start this job's unit, as a victim. */
void job_add_timers(struct chain_builder *chain, const struct node *job);
const char *timer_describe_wait(struct analysis *analysis, const struct unit *timer, const char *service);

/* Whether the process is stopped, or ignores, catches or blocks SIGTERM. */
bool process_survives_sigterm(struct analysis *analysis, const struct process *process);
/* "; set TimeoutStartSec= in ...", or "" if a timeout will end the finding anyway. */
const char *job_timeout_advice(struct analysis *analysis, const struct finding_builder *builder);
/* Adds the timeline. Returns the cause for the fingerprint, for the class's explain() to return. */
const char *job_finding_finish(struct analysis *analysis, struct finding_builder *builder);
