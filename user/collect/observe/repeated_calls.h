/* Turns the kernel's tallies of system calls into a thread's repeated calls, and names their objects. */
#pragma once

#include "collect/process/process_reader.h"
#include "probe/calls/call_tracer.h"

/* By thread, and the most frequent first. */
void repeated_calls_sort(counted_call_vec *calls);
/* Adds those of the sorted tallies that belong to the activity's thread. */
void repeated_calls_add(struct process_reader *reader, const counted_call_vec *calls,
                        struct activity *activity);
