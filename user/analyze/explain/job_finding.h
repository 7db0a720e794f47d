/* What the findings about jobs share: why two jobs are ordered, the timers behind them, advice and the
 * timeline. */
#pragma once

#include "analyze/explain/chain.h"
#include "analyze/findings/finding_class.h"

/* Says which line orders the two jobs of this link. */
void job_link_explain(struct analysis *analysis, const struct node *from, const struct node *to,
                      struct link *link);
/* Adds the timer that would start this job's unit, as a victim. */
void job_add_timers(struct chain_builder *chain, const struct node *job);
const char *timer_describe_wait(struct analysis *analysis, const struct unit *timer, const char *service);

/* Whether it is stopped, or ignores, catches or blocks SIGTERM. */
bool process_survives_sigterm(struct analysis *analysis, const struct process *process);
/* "; set TimeoutStartSec= in ...", or "" if a timeout will end the finding anyway. */
const char *job_timeout_advice(struct analysis *analysis, const struct finding_builder *builder);
/* Adds the timeline. Returns what a class's explain() has to. */
const char *job_finding_finish(struct analysis *analysis, struct finding_builder *builder);
