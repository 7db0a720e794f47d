/* What the parts of the unwinder share while they walk one stack. */
#pragma once

#include "unwind/precedent.h"
#include "unwind/site.h"

/* An executable mapping. */
struct image {
	const struct mapping *mapping;
	struct module *module; /* NULL if its file cannot be read */
	uint64_t bias;
};

/* An address in this process's code. */
struct place {
	struct frame frame; /* its strings are borrowed */
	struct module *module;
	struct site *site; /* NULL without a module */
	uint64_t bias;
	bool sought_callee;
	const struct place *callee;
};

struct unwinder {
	struct target *target;
	bool skip_runtime_sources;
	int last_error;
	struct arena arena;
	VEC(struct image) images;
	struct table places;
	struct table calls; /* of leaf_caller.c */
	struct precedent precedent;
};

/* The memory of one stack that is being unwound. */
struct stack_memory {
	struct unwinder *unwinder;
	const struct stack_capture *capture; /* or NULL */
	unsigned misses_before;
	/* If set, the walk ends at a signal frame, and puts what that saved here. */
	struct registers *interrupted;
};

/* Returns NULL for an address outside code: such a value is other data from the stack, which must not be
 * shown. */
struct place *walk_place_at(struct unwinder *unwinder, uint64_t address, bool returns_here);
/* Where a call in this place's module leads in the process, past the PLT; or 0. */
uint64_t walk_call_target(struct unwinder *unwinder, const struct place *place, struct call_site call);
bool walk_read_word(void *memory, uint64_t address, uint64_t *ret);
/* Replaces the registers with the caller's. The place must have a site. */
bool walk_step(const struct place *place, struct stack_memory *memory, struct registers *registers);

/* Steps out of a function that keeps its return address in the link register, when that is not known. If only
 * the calling function is certain, and not which of its calls this is, sets `ret_caller` to its entry. */
bool leaf_caller_find(const struct place *leaf, struct stack_memory *memory, struct registers *registers,
                      const struct place **ret_caller);
