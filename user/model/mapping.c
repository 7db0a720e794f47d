#include "model/mapping.h"

#include <fnmatch.h>

#include "base/text.h"

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *mapping_find(const mapping_vec *mappings, uint64_t address)
{
	if (!mappings->count)
		return NULL;
	return bsearch(&address, mappings->items, mappings->count, sizeof(struct mapping), compare_address);
}

static bool is_named(const char *path, const char *pattern)
{
	return path && fnmatch(pattern, path_name(path), 0) == 0;
}

bool module_is_libc(const char *path)
{
	return is_named(path, "libc.so*") || is_named(path, "libc-[0-9]*.so*") || is_named(path, "ld-musl-*");
}

bool module_is_c_runtime(const char *path)
{
	return module_is_libc(path) || is_named(path, "libpthread[.-]*") || is_named(path, "librt[.-]*");
}

const struct mapping *mapping_find_libc(const mapping_vec *mappings)
{
	const struct mapping *first = NULL, *found = NULL;

	/* dlmopen() maps further copies, at lower addresses than the one that the program started with. */
	vec_foreach(mapping, mappings) {
		if (mapping->offset == 0 && mapping->inode && module_is_libc(mapping->path))
			first = mapping;
		if (first && mapping->executable && mapping->inode == first->inode)
			found = first;
	}
	return found;
}
