/* Picks the threads whose trails `check` and `watch` follow in search of a stall. A trail can take a listing
 * of every process's descriptors, so a thread is picked only after a cheaper test. */
#pragma once

#include "analyze/why/trail.h"

trail_vec suspects_find(struct inquiry *inquiry);
/* The process that a running job waits for, or NULL. */
const struct process *suspects_process_of_job(struct analysis *analysis, const struct manager *manager,
                                              const struct job *job);
