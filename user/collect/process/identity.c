/* Who a process is: its program, its unit and container, and its libc. */
#include "base/text.h"
#include "collect/process/process_reader.h"
#include "target/live/proc_text.h"

enum {
	LONGEST_COMMAND = 1024
};

static const char *join_arguments(struct arena *arena, char *arguments, size_t size)
{
	size = MIN(size, LONGEST_COMMAND);
	while (size && !arguments[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		if (!arguments[i])
			arguments[i] = ' ';
	return size ? arena_strndup(arena, arguments, size) : NULL;
}

int identity_read(struct process_reader *reader)
{
	struct identity *identity = &reader->process->identity;
	struct arena *arena = &reader->process->image_arena;
	static const char deleted[] = " (deleted)";
	struct proc_cgroup cgroup;
	const char *exe;
	size_t size;
	char *text;
	int r = target_read_file(reader->target, "cgroup", &reader->arena, &text, NULL);

	if (r < 0)
		return r;
	cgroup = proc_parse_cgroup(arena, text);
	*identity = (struct identity){.cgroup = cgroup.path,
	                              .unit = cgroup.unit,
	                              .user_unit = cgroup.user_unit,
	                              .container_id = cgroup.container_id,
	                              .pod_uid = cgroup.pod_uid};
	if (target_read_link(reader->target, "exe", &reader->arena, &exe) == 0)
		identity->exe = arena_strndup(arena, exe,
		                              strlen(exe) - (text_ends(exe, deleted) ? strlen(deleted) : 0));
	if (target_read_file(reader->target, "cmdline", &reader->arena, &text, &size) == 0)
		identity->command = join_arguments(arena, text, size);
	return 0;
}

/* exec maps the vDSO last, and the loader then maps libc. */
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

int process_libc_read(struct process_reader *reader, struct libc_catalogue *catalogue)
{
	struct process_libc *libc = &reader->process->libc;
	struct arena *arena = &reader->process->image_arena;
	const struct libc_layout *layout;
	const struct libc_entry *entry;
	const struct mapping *mapping;
	cleanup(closep) int fd = -1;
	uint64_t bias;
	int r = process_reader_mappings(reader);

	if (r < 0)
		return r;
	mapping = target_find_libc(&reader->mappings);
	if (!mapping)
		return is_starting(&reader->mappings) ? -ESRCH : 0;
	fd = target_open_mapping(reader->target, mapping);
	r = fd < 0 ? fd : libc_catalogue_add(catalogue, reader->target.pid, fd, &entry);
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
