/* Every parser of /proc's text, on the same input. */
#include "target/live/proc_text.h"
#include "collect/waits/wait_reader.h"
#include "target/live/mount_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_task(const char *text)
{
	struct task_record record = {.state = TASK_IS_WAITING};
	struct proc_stat stat;
	struct wait wait;

	if (proc_parse_stat(text, &stat) == 0 && stat.comm[sizeof(stat.comm) - 1])
		abort();
	proc_parse_status(text, &record);
	proc_parse_syscall(text, &arch_x86_64, &record);
	wait = wait_decode(&arch_x86_64, &record);
	/* These two size a read into a buffer on the stack. */
	if ((wait.kind == WAIT_POLL && (unsigned)wait.fd_set.count > MOST_POLLED) ||
	    (wait.kind == WAIT_SELECT && (unsigned)wait.fd_set.count > FD_SETSIZE))
		abort();
}

static void try_maps(struct arena *arena, const char *text)
{
	mapping_vec mappings = proc_parse_maps(arena, arena_strdup(arena, text));

	vec_foreach(mapping, &mappings)
		if (mapping_find(&mappings, mapping->start) != mapping ||
		    mapping_find(&mappings, mapping->end - 1) != mapping || strchr(mapping->path, '\n'))
			abort();
}

static void try_cgroup(struct arena *arena, const char *text)
{
	struct proc_cgroup cgroup = proc_parse_cgroup(arena, arena_strdup(arena, text));

	if ((cgroup.user_unit && !cgroup.unit) || (cgroup.unit && !strstr(cgroup.path, cgroup.unit)) ||
	    (cgroup.container_id && !strstr(cgroup.path, cgroup.container_id)))
		abort();
}

static void try_mounts(struct arena *arena, const char *text)
{
	mount_table mounts = mount_table_parse(arena, arena_strdup(arena, text));

	vec_foreach(mount, &mounts) {
		if (!mount_of_path(&mounts, mount->point) ||
		    mount_of_device(&mounts, mount->device)->device != mount->device)
			abort();
		mount_option(arena, mount, "addr");
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	const char *text = arena_strndup(&arena, size ? (const char *)data : "", size);
	struct timer_signal timer;
	struct file_lock lock;

	try_task(text);
	try_maps(&arena, text);
	try_cgroup(&arena, text);
	try_mounts(&arena, text);
	for (const char *entry = text; (entry = proc_parse_timer(entry, &timer));)
		if (timer.signal < 0 || timer.signal > 64)
			abort();
	for (const char *line = text; (line = proc_field(line, "lock:"));)
		if (proc_parse_lock(line, &lock) && lock.whole_file && lock.per_process)
			abort();
	return 0;
}
