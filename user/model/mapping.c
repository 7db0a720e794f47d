#include "model/mapping.h"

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

/* These are asked of every frame of every stack, which is too often for fnmatch(). */
static bool is_named(const char *name, const char *start, const char *next_characters)
{
	const char *rest = text_after(name, start);

	return rest && *rest && strchr(next_characters, *rest);
}

static bool names_libc(const char *name)
{
	return text_after(name, "libc.so") || text_after(name, "ld-musl-") ||
	       (is_named(name, "libc-", "0123456789") && strstr(name, ".so"));
}

bool module_is_libc(const char *path)
{
	return names_libc(path_name(path));
}

bool module_is_c_runtime(const char *path)
{
	const char *name = path_name(path);

	return names_libc(name) || is_named(name, "libpthread", ".-") || is_named(name, "librt", ".-");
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

bool path_cut_deleted(char *path)
{
	static const char mark[] = " (deleted)";
	bool is_marked = text_ends(path, mark);

	if (is_marked)
		path[strlen(path) - strlen(mark)] = '\0';
	return is_marked;
}
