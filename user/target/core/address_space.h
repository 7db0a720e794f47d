/* The mappings and memory of the process in a core: what the core holds, and the constant parts of its
 * programs and libraries, which it leaves out. */
#pragma once

#include "model/mapping.h"
#include "target/core/modules.h"

enum {
	MOST_CORE_MODULES = 16384
};

struct address_space {
	struct module_search search;
	mapping_vec mappings; /* a mapping's `inode` is 1 plus the index of its module */
	VEC(struct core_module) modules;
	VEC(uint64_t) bases; /* for each mapping, where the start of its file was mapped */
	bool omits_files;    /* there are more than MOST_CORE_MODULES */
	int read_error;      /* of the last read that failed, which not every caller can pass on; or 0 */
};

/* Set `search`, and leave the rest zero. */
void address_space_build(struct address_space *space);
void address_space_close(struct address_space *space);

/* Returns how many bytes it read before the first that is missing, or a negative errno. */
ssize_t address_space_read(struct address_space *space, uint64_t address, void *buffer, size_t size);
/* A descriptor of the mapped file, which the caller does not own; or a negative errno. */
int address_space_file(struct address_space *space, const struct mapping *mapping);
