/* Finds and forgets the facts of a process, of its threads and of its locks, as model/fact_kinds.h describes
 * them. */
#pragma once

#include "model/need.h"
#include "model/process.h"

/* The struct that holds the needed fact, or NULL if that has gone. Adds a lock that is new. */
void *process_fact_holder(struct process *process, const struct need *need);
/* Forgets the facts with any of these lifetimes. UNTIL_THREAD_RUNS is not for this: a look makes such a
 * thread anew. */
void process_forget(struct process *process, unsigned lifetimes);
/* So that analysis asks for them again. */
void process_forget_failures(struct process *process);
/* For evidence that has only the process's last error. */
void process_spread_last_error(struct process *process);
void process_free(struct process *process);
