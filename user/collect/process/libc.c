/* Which C library a process runs on, and where that keeps its fork locks. */
#include "base/text.h"
#include "collect/fact_reader.h"

/* Whether the process is still starting: exec maps the vDSO last, and the loader then maps libc. */
static bool is_starting(const mapping_vec *mappings)
{
	bool has_vdso = false;

	vec_foreach(mapping, mappings) {
		if (text_after(path_name(mapping->path), "ld-linux") ||
		    text_after(path_name(mapping->path), "ld-2."))
			return true;
		has_vdso |= text_is(mapping->path, "[vdso]");
	}
	return !has_vdso;
}

static int read_libc(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct process_libc *libc = &reader->process->libc;
	struct arena *arena = &reader->process->image_arena;
	const struct libc_layout *layout;
	const struct libc_entry *entry;
	const struct mapping *mapping;
	cleanup(closep) int fd = -1;
	uint64_t bias;
	int r = target_read_mappings(&reader->target);

	if (r < 0)
		return r;
	mapping = mapping_find_libc(&reader->target.mappings);
	if (!mapping)
		return is_starting(&reader->target.mappings) ? -ESRCH : 0;
	fd = target_open_mapping(&reader->target, mapping);
	r = fd < 0 ? fd : libc_catalogue_add(&reader->collector->libcs, reader->target.pid, fd, &entry);
	if (r < 0)
		return r;
	layout = &entry->layout;
	bias = mapping->start - layout->load_address;
	*libc = (struct process_libc){
		.family = layout->family,
		.path = arena_strdup(arena, mapping->path),
		.version = *layout->version ? arena_strdup(arena, layout->version) : NULL,
		.problem = entry->located ? NULL : arena_strdup(arena, layout->problem),
		.three_state = layout->three_state,
		.atfork_handlers = layout->atfork_handlers,
		.flag = layout->flag ? layout->flag + bias : 0,
		.list_lock = layout->list_lock ? layout->list_lock + bias : 0,
		.main_arena_lock = layout->main_arena_lock ? layout->main_arena_lock + bias : 0,
		.stdio_list_lock = layout->stdio_list_lock ? layout->stdio_list_lock + bias : 0,
		.init_start = layout->init_start,
		.init_end = layout->init_end,
		.serial = entry->serial,
	};
	return 0;
}

const struct fact_reader libc_fact_reader = {.read = read_libc};
