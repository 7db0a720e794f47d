#include "audit/processes/malloc_exposure.h"

#include "base/text.h"
#include "elf/elf_file.h"
#include "runtime/glibc/libc_layout.h"

/* The functions that initialise ptmalloc. Other allocators seldom replace them all. */
static const char *const initialisers[] = {
	"malloc_trim", "mallinfo",      "mallopt",       "malloc_stats",   "malloc_info",     "pvalloc",
	"valloc",      "__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_memalign",
};

struct module {
	bool defines_malloc;
	unsigned defines; /* a bit for each initialiser */
	unsigned imports;
};

struct file_key {
	uint64_t device;
	uint64_t inode;
};

static int read_layout(struct module_cache *cache, struct target *target, const struct mapping *mapping,
                       const struct libc_layout **ret)
{
	struct file_key key = {mapping->device, mapping->inode};
	struct libc_layout *layout = table_get(&cache->libcs, &key, sizeof(key));

	if (!layout) {
		cleanup(closep) int fd = target_open_mapping(target, mapping);

		if (fd < 0)
			return fd;
		layout = arena_new(cache->arena, struct libc_layout);
		libc_layout_locate(fd, layout);
		table_set(cache->arena, &cache->libcs, &key, sizeof(key), layout);
	}
	*ret = layout;
	return 0;
}

static int read_module(struct module_cache *cache, struct target *target, const struct mapping *mapping,
                       struct module *ret)
{
	struct file_key key = {mapping->device, mapping->inode};
	struct module *module = table_get(&cache->modules, &key, sizeof(key));

	if (!module) {
		cleanup(closep) int fd = target_open_mapping(target, mapping);
		cleanup(elf_file_closep) struct elf_file *file = NULL;

		/* Generated code may be mapped from a device or from shared memory, so failing to open
		 * those is not an error. */
		if (fd < 0 && fd != -EBADFD && !mapping->shared)
			return fd;
		module = arena_new(cache->arena, struct module);
		if (fd >= 0 && elf_file_open(fd, &file) == 0) {
			module->defines_malloc = elf_file_export(file, "malloc");
			for (size_t i = 0; i < ARRAY_SIZE(initialisers); i++) {
				module->defines |= (unsigned)!!elf_file_export(file, initialisers[i]) << i;
				module->imports |= (unsigned)elf_file_imports(file, initialisers[i]) << i;
			}
		}
		table_set(cache->arena, &cache->modules, &key, sizeof(key), module);
	}
	*ret = *module;
	return 0;
}

static int find_callers(struct module_cache *cache, struct target *target, const mapping_vec *mappings,
                        struct malloc_exposure *ret)
{
	const char *importers[ARRAY_SIZE(initialisers)] = {};
	unsigned replaced = 0;

	vec_foreach(mapping, mappings) {
		struct module module;
		int r;

		if (!mapping->executable || !mapping->inode || module_is_c_runtime(mapping->path))
			continue;
		r = read_module(cache, target, mapping, &module);
		if (r < 0)
			return r;
		/* Up to glibc 2.31 the dynamic loader exports a small malloc of its own,
		 * which does not count. */
		if (module.defines_malloc && !text_after(path_name(mapping->path), "ld-")) {
			ret->allocator = arena_strdup(cache->arena, mapping->path);
			replaced |= module.defines;
		}
		for (size_t i = 0; i < ARRAY_SIZE(initialisers); i++)
			if (module.imports & 1U << i && !importers[i])
				importers[i] = mapping->path;
	}
	for (size_t i = 0; ret->allocator && i < ARRAY_SIZE(initialisers); i++) {
		if (importers[i] && !(replaced & 1U << i)) {
			ret->function = initialisers[i];
			ret->importer = arena_strdup(cache->arena, importers[i]);
			return 1;
		}
	}
	return 0;
}

int malloc_exposure_read(struct module_cache *cache, struct target *target, struct malloc_exposure *ret,
                         const char **ret_problem)
{
	const struct libc_layout *layout = NULL;
	const struct mapping *libc;

	int32_t flag;
	int r = target_read_mappings(target);

	if (r < 0)
		return r;
	libc = mapping_find_libc(&target->mappings);
	if (!libc)
		return 0;
	r = read_layout(cache, target, libc, &layout);
	if (r < 0 || !layout->three_state)
		return r;
	ret->libc_version = layout->version;
	if (!layout->flag) {
		r = find_callers(cache, target, &target->mappings, ret);
		*ret_problem = layout->problem;
		return r > 0 ? -EPROTO : r;
	}
	r = target_read(target, libc->start - layout->load_address + layout->flag, &flag, sizeof(flag));
	if (r < 0)
		return r == -EFAULT ? -ESRCH : r;
	return flag == -1 ? find_callers(cache, target, &target->mappings, ret) : 0;
}
