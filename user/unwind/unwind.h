/* Unwinds the stacks of one process from its registers and memory, without stopping it. All unwinders share
 * one unlocked cache of files, so only one thread may use them. */
#pragma once

#include "model/registers.h"
#include "model/stack.h"
#include "target/target.h"

/* The target's mappings must have been read, and the target must outlive the unwinder. With
 * `skip_runtime_sources`, glibc's own frames get no source lines: decompressing its debug file
 * takes 60 ms and 11 MB. */
struct unwinder *unwinder_new(struct target *target, bool skip_runtime_sources);
void unwinder_free(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder *, unwinder_free)

/* Closes the cached files that no unwinder uses. Call it after each pass: an open file keeps
 * its mount busy. */
void unwinder_flush(void);

/* Names functions from symbol tables alone. A stack that is cut short is still returned. If reading a file
 * failed, errno holds the error. */
struct stack unwinder_unwind(struct unwinder *unwinder, const struct registers *registers,
                             struct arena *arena);
/* The same for a stack that a probe has copied. All else, such as the GOT, is read from the target. */
struct stack unwinder_unwind_capture(struct unwinder *unwinder, const struct stack_capture *capture,
                                     struct arena *arena);
/* Replaces the registers with those that the innermost signal handler interrupted. Returns false if the
 * stack shows no handler. */
bool unwinder_leave_handler(struct unwinder *unwinder, struct registers *registers);
/* The error of the last page or file that could not be read, as a negative errno; or 0. */
int unwinder_last_error(const struct unwinder *unwinder);
/* Adds source files and lines where there is debug information. This is slow, so use it only for
 * stacks that are shown. */
void unwinder_add_sources(struct unwinder *unwinder, struct stack *stack, struct arena *arena);
typedef VEC(uint64_t) address_vec;

/* The writable variables that the program's own functions on the stack name in their code. */
address_vec unwinder_list_variables(struct unwinder *unwinder, const struct stack *stack,
                                    struct arena *arena);
/* The start of the named variable that the address lies in, or 0. */
uint64_t unwinder_find_variable(struct unwinder *unwinder, uint64_t address);
/* "lock_a" or "table+0x40" for an address in a variable; else NULL. */
const char *unwinder_name_variable(struct unwinder *unwinder, uint64_t address, struct arena *arena);
