/* A mapped ELF file and what is known of it, shared by every process that maps it. */
#pragma once

#include "base/table.h"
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
	struct module_file file;
	struct module_file debug;    /* the separate debug file */
	struct module_file embedded; /* from .gnu_debugdata */
	const char *build_id;
	struct symbols symbols;
	struct cfi *cfi;
	struct source_lines *lines;
	bool sought_lines;
	struct table sites; /* unwind_site.c's */
};

/* NULL unless the mapping is of a readable x86-64 ELF file, or the vDSO. */
struct module *module_get(const struct unwind_target *target, const struct mapping *mapping);
void module_put(struct module *module);

/* What to take from an address in this executable mapping to get the file's. */
bool module_bias(const struct module *module, const struct mapping *mapping, uint64_t *ret);
/* Reads from the file, where no uprobe has changed the code. Returns how many bytes there were. */
size_t module_read(const struct module *module, uint64_t address, void *buffer, size_t size);
/* Returns the source file, or NULL. */
const char *module_find_line(struct module *module, uint64_t address, int *ret_line);
