/* Stacks of one process, from registers and memory that the caller reads. Nothing is stopped.
 * All unwinders share one cache of files, so they are for one calling thread only. */
#pragma once

#include "model/mapping.h"
#include "model/registers.h"
#include "model/stack.h"

/* The unwinder's only way to the target. All of it must outlive the unwinder. */
struct unwind_target {
	const mapping_vec *mappings;
	void *context;
	/* 0, or a negative errno unless every byte was read. Dear: ask for pages, not words. */
	int (*read)(void *context, uint64_t address, void *buffer, size_t size);
	/* Each returns a descriptor of a regular file, for the unwinder to close, or a negative errno. */
	int (*open_mapping)(void *context, const struct mapping *mapping);
	int (*open_in_root)(void *context, const char *path); /* for debug files in a container */
	/* No lines for glibc's own frames: inflating its debug file takes 60 ms and 11 MB. */
	bool skip_runtime_sources;
};

struct unwinder *unwinder_new(const struct unwind_target *target);
void unwinder_free(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder *, unwinder_free)

/* Closes the cached files that no unwinder uses. Call it after each pass: an open file keeps
 * its mount busy. */
void unwinder_flush(void);

/* Names functions from symbol tables alone. A stack that is cut short is still returned, and a read of a
 * file that failed is left in errno. */
struct stack unwinder_unwind(struct unwinder *unwinder, const struct registers *registers,
                             struct arena *arena);
/* Adds files and lines where there is debug information. Dear, so only for stacks that are shown. */
void unwinder_add_sources(struct unwinder *unwinder, struct stack *stack, struct arena *arena);
/* "lock_a" or "table+0x40" for an address in a variable; else NULL. */
const char *unwinder_name_variable(struct unwinder *unwinder, uint64_t address, struct arena *arena);
