/* Finds and forgets the facts of a process, of its threads and of its locks, as model/fact_kinds.h
 * describes them. */
#pragma once

#include "model/need.h"
#include "model/process.h"

/* The struct that holds the needed fact, or NULL if that has gone. Adds an entry for a lock
 * that has none yet. */
void *process_fact_holder(struct process *process, const struct need *need);
/* Forgets the facts that have any of these lifetimes. Do not pass UNTIL_THREAD_RUNS: a look replaces the
 * whole struct of a thread that has run. */
void process_forget(struct process *process, unsigned lifetimes);
/* Resets the failed facts, so that analysis asks for them again. */
void process_forget_failures(struct process *process);
/* Gives the process's last error to each failed fact that has none, for evidence that saved
 * only that error. */
void process_spread_last_error(struct process *process);
void process_free(struct process *process);
