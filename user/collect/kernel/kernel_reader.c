#include "collect/kernel/kernel_reader.h"

#include "base/file.h"

enum {
	LARGEST_SMALL_FILE = 1 << 20
};

struct kernel_probe *kernel_sources_probe(struct kernel_sources *sources)
{
	if (!sources->probe && !sources->probe_error)
		sources->probe_error = kernel_probe_open(&sources->probe);
	return sources->probe;
}

void kernel_sources_free(struct kernel_sources *sources)
{
	kernel_probe_close(sources->probe);
	arena_free(&sources->meters_arena);
}

void kernel_reader_open(struct kernel_reader *reader, struct collector *collector, struct snapshot *snapshot)
{
	const struct thread *own = snapshot_find_thread(snapshot, getpid(), gettid());
	struct kernel_sources *sources = &collector->kernel;
	struct kernel_memory *memory = &reader->memory;

	*reader = (struct kernel_reader){collector, snapshot, .view = &snapshot->kernel};
	if (!own || !own->record->task || !kernel_sources_probe(sources) ||
	    kernel_layout_update(&sources->layout) < 0)
		return;
	*memory = (struct kernel_memory){sources->probe, &sources->layout, .arena = &reader->arena};
	kernel_find_map(memory, collector->backend->arch, own->record->task);
}

void kernel_reader_close(struct kernel_reader *reader)
{
	arena_free(&reader->arena);
}

static void index_task(struct kernel_reader *reader, const struct thread *thread)
{
	if (thread->state != THREAD_DEAD)
		table_set_number(&reader->arena, &reader->tasks, thread->record->task,
		                 (void *)thread->record);
}

const struct task_record *kernel_reader_task(struct kernel_reader *reader, uint64_t task)
{
	if (task && !reader->tasks.count) {
		vec_foreach(process, &reader->snapshot->processes)
			vec_foreach(thread, &process->threads)
				index_task(reader, thread);
		vec_foreach(thread, &reader->snapshot->kernel_threads)
			index_task(reader, thread);
	}
	return task ? table_get_number(&reader->tasks, task) : NULL;
}

/* With no pid, a read of that process that is already stuck does not make this one fail. */
char *kernel_reader_proc(struct kernel_reader *reader, int tid, const char *name)
{
	struct target target = {reader->collector->backend, .tid = tid};
	char *text;

	return target_read_file(&target, name, &reader->arena, &text, NULL) < 0 ? NULL : text;
}

char *kernel_reader_file(struct kernel_reader *reader, const char *format, ...)
{
	va_list arguments;
	const char *path;
	size_t size;
	char *text;

	va_start(arguments, format);
	path = arena_vprintf(&reader->arena, format, arguments);
	va_end(arguments);
	if (file_read(&reader->arena, path, LARGEST_SMALL_FILE, &text, &size) < 0)
		return NULL;
	if (size && text[size - 1] == '\n')
		text[size - 1] = 0;
	return text;
}

const mount_table *kernel_reader_mounts(struct kernel_reader *reader, int tid)
{
	struct target target = {reader->collector->backend, .tid = tid};
	mount_table *table = table_get_number(&reader->mount_tables, tid);
	const char *namespace = "";

	if (table)
		return table;
	target_read_link(&target, "ns/mnt", &reader->arena, &namespace);
	table = table_get_string(&reader->mount_tables, namespace);
	if (!table) {
		table = arena_new(&reader->arena, mount_table);
		*table = mount_table_parse(&reader->arena, kernel_reader_proc(reader, tid, "mountinfo"));
	}
	if (namespace && table->count)
		table_set_string(&reader->arena, &reader->mount_tables, namespace, table);
	table_set_number(&reader->arena, &reader->mount_tables, tid, table);
	return table;
}

bool sleeper_add_actor(struct kernel_reader *reader, struct sleeper *sleeper, uint64_t task)
{
	const struct task_record *record = kernel_reader_task(reader, task);

	if (record)
		vec_push(&reader->view->arena, &sleeper->wait.actors,
		         (struct actor){record->pid, record->tid});
	return record;
}

void sleeper_add_resource(struct kernel_reader *reader, struct sleeper *sleeper, int resource)
{
	if (resource && !ints_contain(&sleeper->wait.resources, resource))
		vec_push(&reader->view->arena, &sleeper->wait.resources, resource);
}
