/* What a stack says about a thread's use of libc. Stripped libcs name only their exported functions,
 * so this goes by the function that a program called, not by those beneath it. */
#pragma once

#include "runtime/runtime.h"

/* glibc's call_of() and use_by() for `struct runtime`. */
struct runtime_call frames_call(const struct stack *stack);
enum runtime_use frames_libc_use(const struct thread *thread, bool waits_for_it);

/* The first frame outside libc, or NULL. */
const struct frame *frames_caller(const struct stack *stack);
/* Whether the present call into libc passes through a function whose name starts with `prefix`. */
bool frames_pass_through(const struct stack *stack, const char *prefix);
bool frames_in_allocator(const struct stack *stack);
/* These two go by the names of the nearest functions, so they know the locks of any library with symbols. */
bool frames_name_a_condition(const struct stack *stack);
bool frames_name_a_lock(const struct stack *stack);
/* In an allocator that replaces libc's, such as tcmalloc. */
bool frames_in_other_allocator(const struct stack *stack);
bool frames_in_signal_handler(const struct stack *stack);
