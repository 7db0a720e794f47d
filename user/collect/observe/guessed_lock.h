/* Without BPF, a try for a lock cannot be seen. But a thread that keeps waking from a plain sleep, while its
 * process has a file open that another process has locked for writing, most likely tries that lock. */
#pragma once

#include "collect/observe/subject.h"

/* Adds that try to the activity, marked as a guess. */
void guessed_lock_add(struct observation *observation, struct process_reader *reader,
                      struct activity *activity);
