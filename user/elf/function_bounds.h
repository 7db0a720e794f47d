/* Finds where functions begin and end, from the index of unwind records (.eh_frame_hdr), which
 * `strip` leaves in place. */
#pragma once

#include "arch/code.h"
#include "base/arena.h"
#include "elf/elf_file.h"

struct function_bounds {
	const struct elf_file *file;
	uint64_t base;
	const struct function_bounds_entry *entries;
	size_t count;
};

int function_bounds_load(const struct elf_file *file, struct arena *arena, struct function_bounds *ret);
/* Finds the function, or the split-off part of one, that contains this address. The result lies in an
 * executable segment. */
int function_bounds_find(const struct function_bounds *bounds, uint64_t address, struct code_range *ret);
