/* Helpers for the findings about the race between ptmalloc's initialisation and fork: matching and sorting
 * the events from the libc probes, and the advice on a fix. */
#pragma once

#include "model/event.h"
#include "model/process.h"

/* Orders events by time, for vec_sort(). */
int malloc_trace_compare(const void *left, const void *right);
/* Whether the event is from this process's libc, since its last exec. The process may be NULL. */
bool malloc_trace_is_of(const struct event *event, const struct process *process);
const char *malloc_race_fix(struct arena *arena, const char *program, const char *libc_version);
