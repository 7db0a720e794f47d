#include "target/core/core.h"

#include <fcntl.h>

#include "base/guard.h"
#include "base/text.h"
#include "target/core/arguments.h"
#include "target/core/threads.h"

/* The back end is the first member. */
static struct core *core_of(const struct target_backend *backend)
{
	return (struct core *)backend;
}

static int list_threads(const struct target_backend *backend, struct task_list *list)
{
	const struct core *core = core_of(backend);
	int r;

	list->count = 0;
	list->taken_at = CORE_TIME;
	r = task_list_reserve(list, core->records.count);
	for (size_t i = 0; r == 0 && i < core->records.count; i++)
		list->records[list->count++] = core->records.items[i];
	return r;
}

/* No thread runs on, so what is read of any of them stays true. */
static int count_switches(unused const struct target *target, unused int tid, uint64_t *ret)
{
	*ret = 0;
	return 0;
}

static int read_syscall(const struct target *target, int tid, struct task_record *record)
{
	const struct task_record *known = core_find_record(core_of(target->backend), tid);

	if (!known)
		return -ESRCH;
	*record = *known;
	return 0;
}

static uint64_t thread_pointer(const struct target *target, int tid)
{
	return (uint64_t)table_get_number(&core_of(target->backend)->thread_pointers, tid);
}

static ssize_t read_memory(const struct target *target, const struct memory_span *spans, size_t count)
{
	ssize_t total = 0;

	for (const struct memory_span *span = spans; span < spans + count; span++) {
		ssize_t got = address_space_read(&core_of(target->backend)->space, span->address,
		                                 span->buffer, span->size);

		if (got < 0)
			return got;
		total += got;
		if ((size_t)got < span->size)
			break;
	}
	return total ?: -EFAULT;
}

static int peek(const struct target_backend *backend, unused int tid, uint64_t address, void *buffer,
                size_t size)
{
	ssize_t got = address_space_read(&core_of(backend)->space, address, buffer, size);

	return got < 0 ? (int)got : (size_t)got == size ? 0 : -EFAULT;
}

static int read_mappings(const struct target *target, unused struct arena *arena, mapping_vec *ret)
{
	*ret = core_of(target->backend)->space.mappings;
	return 0;
}

static int open_mapping(const struct target *target, const struct mapping *mapping)
{
	int fd = address_space_file(&core_of(target->backend)->space, mapping);

	if (fd < 0)
		return fd;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

static int open_in_root(const struct target *target, const char *path)
{
	return guard_open(target->pid, path, core_of(target->backend)->space.search.root);
}

/* Of /proc, a core has only the command line. The process is in no known cgroup. */
static int read_file(const struct target *target, const char *name, struct arena *arena, char **ret,
                     size_t *ret_size)
{
	if (!text_in(name, "cmdline", "cgroup"))
		return -ENODATA;
	*ret = arena_strdup(
		arena, text_is(name, "cmdline") ? core_read_arguments(core_of(target->backend), arena) : "");
	if (ret_size)
		*ret_size = strlen(*ret);
	return 0;
}

static int read_link(const struct target *target, const char *name, struct arena *arena, const char **ret)
{
	const struct core *core = core_of(target->backend);
	const struct mapping *program = mapping_find(&core->space.mappings, core->file.entry_point);

	if (!text_is(name, "exe") || !program || !program->inode)
		return -ENODATA;
	*ret = arena_strdup(arena, program->path);
	return 0;
}

const char *core_open(struct core *core, int fd, const char *root)
{
	const char *problem;

	*core = (struct core){};
	problem = core_file_open(&core->file, fd);
	if (problem)
		return problem;
	core->backend = (struct target_backend){
		.arch = core->file.arch,
		.list_threads = list_threads,
		.count_switches = count_switches,
		.read_syscall = read_syscall,
		.thread_pointer = thread_pointer,
		.read_memory = read_memory,
		.peek = peek,
		.read_mappings = read_mappings,
		.open_mapping = open_mapping,
		.open_in_root = open_in_root,
		.read_file = read_file,
		.read_link = read_link,
	};
	core->space.search = (struct module_search){&core->file.arena, &core->file, root};
	address_space_build(&core->space);
	core_threads_build(core);
	return NULL;
}

void core_close(struct core *core)
{
	address_space_close(&core->space);
	core_file_close(&core->file);
}
