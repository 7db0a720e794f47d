/* What a stack says about a thread's dealings with libc. Stripped libcs name only their exported functions,
 * so this goes by the function that a program called, not by those beneath it. */
#pragma once

#include "model/process.h"

/* The function by which the thread entered libc for its present wait, or NULL. */
const char *frames_entry(const struct stack *stack);
/* The first frame outside libc, or NULL. */
const struct frame *frames_caller(const struct stack *stack);
/* Whether the present call into libc passes through a function whose name starts so. */
bool frames_pass_through(const struct stack *stack, const char *prefix);
bool frames_in_allocator(const struct stack *stack);

enum libc_use {
	LIBC_USE_NONE,        /* it holds none of libc's own locks */
	LIBC_USE_UNKNOWN,     /* its stack is cut short, or did not keep still */
	LIBC_USE_INSIDE,      /* it is in a libc function that may hold one */
	LIBC_USE_INTERRUPTED, /* and a signal handler runs on top of that */
};

/* With `waits_for_it`, the innermost call is the one that wants the lock, and so does not hold it. */
enum libc_use frames_libc_use(const struct thread *thread, bool waits_for_it);
/* The caller beyond a language's own library, which is the same for every lock. */
const struct frame *frames_own_caller(const struct stack *stack);
