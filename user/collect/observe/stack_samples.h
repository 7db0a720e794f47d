/* Sums up the samples of a thread that was on a CPU. Only names and counts are kept, never the stack's bytes.
 */
#pragma once

#include "collect/observe/subject.h"

/* How many different states (model/activity.h) the samples show. */
int stack_samples_count_states(const struct arch *arch, const capture_vec *captures);
/* Fills in the activity's stack and its counts of samples and states. */
void stack_samples_sum_up(struct process_reader *reader, struct subject *subject);
