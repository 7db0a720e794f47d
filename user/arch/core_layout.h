/* How a core file holds a thread's registers, and how those show the system call that a signal cut short.
 * Every thread in a core has been taken out of its wait by a signal, so that is all that is left of it. */
#pragma once

#include "base/base.h"

enum {
	MOST_CORE_REGISTERS = 34,
	CODE_BEFORE_CALL = 48,
	CODE_AFTER_CALL = 4,
	NO_CALL = -1,
	UNKNOWN_CALL = -2 /* the error that the call returns has overwritten its number */
};

struct interrupted_thread {
	uint64_t *registers;  /* by DWARF number */
	int64_t saved_number; /* the kernel's note of the call that it is in; negative if there is none */
	/* The code around the instruction pointer; zeros where it cannot be read. */
	uint8_t code[CODE_BEFORE_CALL + CODE_AFTER_CALL];
};

/* Whether a call with this result has waited in vain. One whose time ran out counts as still waiting: on a
 * busy host the thread stays at that point until it gets a CPU, and a runtime then repeats the call. */
static inline bool call_has_given_up(uint64_t result)
{
	return -result == EINTR || -result == ETIMEDOUT;
}

/* A *place* is an index in the registers of a thread's note. */
struct core_layout {
	size_t count;
	const int *places;            /* of each register, by DWARF number; NULL if those are the same */
	int call_number;              /* its place, or -1 */
	int thread_pointer;           /* its place, or -1 if it is in a note of its own */
	uint32_t thread_pointer_note; /* the type of that note */
	/* In the `ucontext_t` of a signal handler: the word at which the registers begin, and their places
	 * from there, as above. */
	int context_registers;
	const int *context_places;
	/* Returns the number of the call that the thread was blocked in, NO_CALL or UNKNOWN_CALL. Puts the
	 * registers back as they were during the call, as far as it can. */
	int (*find_interrupted_call)(struct interrupted_thread *thread);
};
