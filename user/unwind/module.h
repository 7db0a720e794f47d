/* A *module* is a mapped ELF file with its symbols, call frame information and source lines. It is cached,
 * and shared by every process that maps the file. */
#pragma once

#include "arch/arch.h"
#include "base/table.h"
#include "elf/function_bounds.h"
#include "elf/symbols.h"
#include "unwind/unwind.h"

struct module_file {
	int fd;
	Elf *elf;
};

struct module {
	struct module_identity {
		uint64_t device, inode, size;
		nsec_t modified, changed;
	} identity;
	unsigned int users;
	struct arena arena;
	const struct arch *arch;
	struct code_image code;
	struct module_file file;
	struct module_file debug;    /* the separate debug file */
	struct module_file embedded; /* from .gnu_debugdata */
	const char *build_id;
	struct symbols symbols;
	struct cfi *cfi;
	struct source_lines *lines;
	bool sought_lines;
	struct elf_file *segments; /* opened with `bounds`, at the first function that has no symbol */
	struct function_bounds bounds;
	struct table sites; /* the cache of site_get() */
};

/* Sets `ret` only if the mapping is of an ELF file for the target's processor, or the vDSO. Fails only if the
 * file cannot be opened. */
int module_get(const struct target *target, const struct mapping *mapping, struct module **ret);
void module_put(struct module *module);

/* The load bias: what to subtract from an address in this executable mapping to get the
 * address in the file. */
bool module_bias(const struct module *module, const struct mapping *mapping, uint64_t *ret);

/* The function that holds the address, by its symbol or else by its call frame information. Empty if it has
 * neither. */
struct code_range module_function_at(struct module *module, uint64_t address);
/* Appends the steps of the range, or of as much of it as is reasonable to decode. */
void module_decode(const struct module *module, struct code_range range, struct arena *arena,
                   struct code_function *function);

/* Returns the source file, or NULL. */
const char *module_find_line(struct module *module, uint64_t address, int *ret_line);
