/* Some waits of a language do not keep their thread asleep: a waiter for the GIL wakes every 5 ms, one for a
 * Java monitor every second, and a goroutine has no thread at all. Two looks cannot confirm those, and the
 * kernel cannot date them. */
#pragma once

#include "collect/process/process_reader.h"

/* A thread that waits for a lock cannot have it while the holder does not run. So if a holder is blocked,
 * this reads the threads again, between two counts of that holder's context switches. */
int language_waits_confirm(struct process_reader *reader, struct language_threads *threads);
/* Sets `since` in the waits of the process's language threads that have no other age. */
void language_waits_date(struct process *process, nsec_t now);
