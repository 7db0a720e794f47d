/* Tells from a process's machine code whether a place lies in a *retry loop*: one that tries a lock, perhaps
 * sleeps or yields, and tries again, and stores nothing outside its stack frame. */
#pragma once

#include "collect/process/process_reader.h"

struct loop_reader {
	struct process_reader *process;
	struct step_decoder *decoder;
	struct table steps; /* by address */
};

/* The process's unwinder must exist. */
int loop_reader_open(struct process_reader *process, struct loop_reader *ret);
void loop_reader_close(struct loop_reader *reader);

/* The address is one that the thread is about to run or to return to. With `strictly`, no other path may lead
 * from the try back to that address: a loop that has one may well get its lock each time. */
bool retry_loop_holds(struct loop_reader *reader, uint64_t address, bool strictly);
