/* A core names the files that were mapped, and has the first page of each program and library, but not their
 * code. A *module* is such a file, and the search for it on this machine. Another build would give wrong
 * stacks, so a file is used only if it matches. */
#pragma once

#include <elf.h>

#include "elf/core_file.h"

/* What the first page of an ELF file says of it. */
struct first_page {
	uint8_t *bytes; /* NULL if there is no such page */
	const char *build_id;
	VEC(Elf64_Phdr) loads;
};

struct core_module {
	const char *path;
	bool deleted;
	VEC(struct core_mapped_file) ranges; /* by address */
	struct first_page saved;             /* the core's copy */

	bool is_sought;
	bool is_needed;            /* something had to be read from it, so its absence is a gap */
	int fd;                    /* or a negative errno: -ESTALE if the file is of another build */
	struct first_page on_disk; /* of the file that was opened, or else of the first that was refused */
};

struct module_search {
	struct arena *arena;
	const struct core_file *core;
	const char *root; /* the folder that stands for /, or NULL */
};

/* Fills in `saved`, once the ranges are known. */
void core_module_read_saved(const struct module_search *search, struct core_module *module);
/* Returns the module's `fd`, which the caller does not own. */
int core_module_open(const struct module_search *search, struct core_module *module);
/* The segment of the file that was loaded at this address, or NULL if that is not known. `base` is where the
 * file's start was mapped. */
const Elf64_Phdr *core_module_load_at(const struct module_search *search, struct core_module *module,
                                      uint64_t base, uint64_t address);
