/* A *precedent* is the last stack that was unwound, with the words that decided it. The threads of a pool
 * have the same stack, and to compare a few words is much cheaper than to unwind again. */
#pragma once

#include "model/registers.h"
#include "model/stack.h"
#include "target/target.h"

struct stack_word {
	uint64_t address;
	uint64_t value;
};

/* A zeroed struct matches nothing. */
struct precedent {
	struct arena arena;
	struct registers registers;
	VEC(struct stack_word) words; /* all that the unwinder read */
	struct stack stack;
};

/* Forgets the last one. The caller then adds the words that it reads, and sets the stack. */
void precedent_begin(struct precedent *precedent, const struct registers *registers);
/* Whether a thread with these registers has the same stack. */
bool precedent_holds(const struct precedent *precedent, struct target *target,
                     const struct registers *registers);
