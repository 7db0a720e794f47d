/* Reads the timeout that a system call was given in memory. */
#pragma once

#include "collect/process/process_reader.h"

/* Fills in `thread->wait.deadline.length`. For an absolute deadline that is the time from `thread->since`. It
 * stays 0 if it cannot be told. */
int timeout_read(struct process_reader *reader, struct thread *thread);
