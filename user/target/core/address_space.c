#include "target/core/address_space.h"

#include "base/table.h"
#include "base/text.h"

enum {
	LARGEST_ALIGNMENT = 2 << 20 /* of the segments of a file */
};

/* A core does not say which mappings were shared, but these can be nothing else. */
static bool is_shared_memory(const char *path)
{
	return text_after(path, "/dev/shm/") || text_after(path, "/SYSV") || text_is(path, "/dev/zero");
}

static void add_file_mappings(struct address_space *space)
{
	struct arena *arena = space->search.arena;
	struct table numbers = {};

	vec_foreach(range, &space->search.core->files) {
		size_t number = (size_t)table_get_string(&numbers, range->path);
		struct core_module *module;

		if (!number && space->modules.count == MOST_CORE_MODULES) {
			space->omits_files = true;
			continue;
		}
		if (!number) {
			char *path = arena_strdup(arena, range->path);
			bool deleted = path_cut_deleted(path);

			vec_push(arena, &space->modules, (struct core_module){path, deleted, .fd = -1});
			number = space->modules.count;
			table_set_string(arena, &numbers, range->path, (void *)number);
		}
		module = &space->modules.items[number - 1];
		vec_push(arena, &module->ranges, *range);
		vec_push(arena, &space->mappings,
		         (struct mapping){range->start, range->end, range->offset, .inode = number,
		                          .path = module->path, .shared = is_shared_memory(module->path),
		                          .deleted = module->deleted});
	}
	vec_foreach(module, &space->modules)
		core_module_read_saved(&space->search, module);
}

/* A file's entry comes before the segment that holds its content. */
static int compare_mappings(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start) ?: !a->inode - !b->inode;
}

static void add_anonymous_mappings(struct address_space *space)
{
	const struct core_file *core = space->search.core;
	mapping_vec *mappings = &space->mappings;
	size_t kept = 0;

	vec_foreach(segment, &core->segments)
		vec_push(space->search.arena, mappings,
		         (struct mapping){segment->start, segment->end,
		                          .path = segment->start == core->vdso ? "[vdso]" : ""});
	vec_sort(mappings, compare_mappings);
	vec_foreach(mapping, mappings)
		if (!kept || mapping->start >= mappings->items[kept - 1].end)
			mappings->items[kept++] = *mapping;
	mappings->count = kept;
}

static const Elf64_Phdr *load_of(struct address_space *space, const struct mapping *mapping)
{
	uint64_t base = space->bases.items[mapping - space->mappings.items];

	return base ? core_module_load_at(&space->search, &space->modules.items[mapping->inode - 1], base,
	                                  mapping->start)
	            : NULL;
}

/* gcore gives no segment to a mapping whose content it leaves out, so its rights come from its file. */
static void add_rights(struct address_space *space, struct mapping *mapping)
{
	const struct core_segment *segment = core_file_segment_at(space->search.core, mapping->start);
	const Elf64_Phdr *load = segment ? NULL : load_of(space, mapping);

	mapping->writable = segment ? segment->writable : load && load->p_flags & PF_W;
	mapping->executable = segment ? segment->executable : load && load->p_flags & PF_X;
}

void address_space_build(struct address_space *space)
{
	uint64_t *latest_bases;

	add_file_mappings(space);
	add_anonymous_mappings(space);
	latest_bases = arena_array(space->search.arena, uint64_t, space->modules.count + 1);
	vec_foreach(mapping, &space->mappings) {
		/* The segments of a small file can all begin in its first page. */
		bool follows = mapping > space->mappings.items && mapping[-1].inode == mapping->inode &&
		               mapping->start - mapping[-1].end <= LARGEST_ALIGNMENT;

		if (mapping->inode && !mapping->offset && !(follows && mapping[-1].offset == 0))
			latest_bases[mapping->inode] = mapping->start;
		vec_push(space->search.arena, &space->bases, latest_bases[mapping->inode]);
		add_rights(space, mapping);
	}
}

void address_space_close(struct address_space *space)
{
	vec_foreach(module, &space->modules)
		closep(&module->fd);
}

int address_space_file(struct address_space *space, const struct mapping *mapping)
{
	struct core_module *module;

	if (!mapping->inode || mapping->inode > space->modules.count)
		return -EBADFD;
	module = &space->modules.items[mapping->inode - 1];
	module->is_needed = true;
	return core_module_open(&space->search, module);
}

/* The process may have changed a writable segment, so the file does not stand in for that. */
static ssize_t read_constant(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
	const struct mapping *mapping = mapping_find(&space->mappings, address);
	const Elf64_Phdr *load = mapping && !mapping->writable ? load_of(space, mapping) : NULL;
	int fd = load && !(load->p_flags & PF_W) ? address_space_file(space, mapping) : -1;
	ssize_t got;

	if (fd < 0)
		return 0;
	size = MIN(size, mapping->end - address);
	got = pread(fd, buffer, size, (off_t)(mapping->offset + (address - mapping->start)));
	if (got <= 0)
		return got < 0 ? -errno : 0;
	/* The rest of a file's last page reads as zeros. */
	memset((char *)buffer + got, 0, size - got);
	return (ssize_t)size;
}

ssize_t address_space_read(struct address_space *space, uint64_t address, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size) {
		char *rest = (char *)buffer + done;
		ssize_t got = core_file_read(space->search.core, address + done, rest, size - done)
		                      ?: read_constant(space, address + done, rest, size - done);

		if (got < 0)
			space->read_error = (int)got;
		if (got <= 0)
			return got ?: (ssize_t)done;
		done += got;
	}
	return (ssize_t)done;
}
