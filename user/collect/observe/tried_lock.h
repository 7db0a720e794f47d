/* The file and the range of a lock that a thread only tried. Its descriptor may have been closed since. */
#pragma once

#include "collect/process/process_reader.h"
#include "probe/calls/call_tracer.h"

/* Makes the call a WAIT_FLOCK or a WAIT_RECORD_LOCK. It gets no `awaited` if the file cannot be found. */
void tried_lock_describe(struct process_reader *reader, const struct tally *tally, const struct syscall *call,
                         struct repeated_call *repeated);
