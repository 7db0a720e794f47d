/* Tells a job that only polls or loops from one that gets work done, or that sleeps until something is due.
 */
#pragma once

#include "analyze/waits/job_stall.h"

/* Whether a job that began then is old enough. `watch` begins early, so as to have an answer soon after
 * --min-age. */
bool job_is_worth_measuring(struct analysis *analysis, nsec_t began);
/* Takes the stall's `family`, of which one last ran at `ran`, and the job's start in *since. If it only
 * loops, fills in the rest of the stall, and sets *since to when it was last seen to work. */
bool job_only_loops(struct analysis *analysis, const struct node *job, nsec_t ran, struct job_stall *stall,
                    nsec_t *since);
