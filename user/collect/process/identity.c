/* Who a process is: its program, its arguments, its unit and its container. */
#include "base/text.h"
#include "collect/fact_reader.h"
#include "collect/process/container_names.h"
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

static const char *copy_name(struct arena *arena, const char *name)
{
	return *name ? arena_strdup(arena, name) : NULL;
}

static void name_container(struct arena *arena, struct identity *identity)
{
	const struct container_names *names = container_names_find(identity->container_id, identity->unit);

	identity->container_name = copy_name(arena, names->container);
	identity->pod_name = copy_name(arena, names->pod);
	identity->pod_namespace = copy_name(arena, names->pod_namespace);
}

static int read_identity(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct identity *identity = &reader->process->identity;
	struct arena *arena = &reader->process->image_arena;
	struct proc_cgroup cgroup;
	const char *exe;
	size_t size;
	char *text;
	int r = target_read_file(&reader->target, "cgroup", &reader->arena, &text, NULL);

	if (r < 0)
		return r;
	cgroup = proc_parse_cgroup(arena, text);
	*identity = (struct identity){.cgroup = cgroup.path,
	                              .unit = cgroup.unit,
	                              .user_unit = cgroup.user_unit,
	                              .container_id = cgroup.container_id,
	                              .pod_uid = cgroup.pod_uid};
	if (target_read_link(&reader->target, "exe", &reader->arena, &exe) == 0) {
		text = arena_strdup(arena, exe);
		path_cut_deleted(text);
		identity->exe = text;
	}
	if (target_read_file(&reader->target, "cmdline", &reader->arena, &text, &size) == 0)
		identity->command = join_arguments(arena, text, size);
	if (identity->container_id)
		name_container(arena, identity);
	return 0;
}

const struct fact_reader identity_fact_reader = {.read = read_identity};
