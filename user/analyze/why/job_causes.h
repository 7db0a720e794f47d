/* Joins what is known of jobs to trails. */
#pragma once

#include "analyze/why/trail.h"

/* Gives each `job-stalled` finding the trail of its process, and the way out that fits the end of that. */
void job_causes_add(struct inquiry *inquiry);
/* If systemd is waiting for the trail's process to end, has the answer say so. */
void job_causes_note_stop(struct inquiry *inquiry, const struct trail *trail, struct answer *answer);
bool finding_is_stall_of_job(const struct finding *finding, const struct job *job,
                             const struct process *process);
