/* Reads what each thread waits for inside the kernel, by trying each kind of wait in turn. */
#include "base/clock.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "collect/kernel/kernel_reader.h"

enum {
	STACK_SIZE = 16384 /* the usual size; a larger stack is read up to the next multiple */
};

static void read_stack_words(struct kernel_reader *reader, struct sleeper *sleeper, address_vec *buffer)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t base = kernel_get(memory, sleeper->task, AT_TASK_STACK),
		 pointer = kernel_get(memory, sleeper->task, AT_TASK_SP);
	size_t size = STACK_SIZE - (pointer - base) % STACK_SIZE;

	if (pointer - base >= memory->map.largest_stack || pointer % 8 ||
	    !kernel_read(memory, pointer, buffer->items, size))
		return;
	sleeper->stack_pointer = pointer;
	sleeper->words = (address_vec){buffer->items, size / 8, size / 8};
}

static const char *cgroup_of(struct kernel_reader *reader, uint64_t task)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t cgroup = kernel_get(memory, kernel_get(memory, task, AT_TASK_CGROUPS), AT_CSS_SET_CGROUP);
	char *path = table_get_number(&reader->cgroups, cgroup)
	                     ?: arena_strdup(&reader->view->arena, kernel_cgroup_path(memory, cgroup));

	table_set_number(&reader->arena, &reader->cgroups, cgroup, path);
	return path;
}

static bool works_on_storage(enum kernel_area area)
{
	return area == AREA_STORAGE || area == AREA_FREEZE || area == AREA_FUSE || area == AREA_NFS;
}

static void read_with_bpf(struct kernel_reader *reader, struct sleeper *sleeper)
{
	reader->memory.missing = NULL;
	sleeper->wait.cgroup = cgroup_of(reader, sleeper->task);
	if (!read_lock_wait(reader, sleeper) && !read_queue_wait(reader, sleeper) &&
	    !read_process_wait(reader, sleeper) && works_on_storage(sleeper->thread->kernel_area))
		guess_from_objects(reader, sleeper);
	guess_faulting_file(reader, sleeper);
	if (reader->memory.missing && !sleeper->wait.missing)
		sleeper->wait.missing =
			arena_printf(&reader->view->arena,
		                     "This kernel has no %s, so less is known of the wait than usual.",
		                     reader->memory.missing);
}

static void read_without_bpf(struct kernel_reader *reader, struct sleeper *sleeper)
{
	if (read_process_wait(reader, sleeper))
		return;
	if (works_on_storage(sleeper->thread->kernel_area))
		guess_from_call(reader, sleeper);
	sleeper->wait.missing = "Without BPF the kernel's objects cannot be read, so no lock's owner or FUSE "
				"server is named, and a mount is guessed from the system call.";
}

static bool has_stopped_server(const struct snapshot *snapshot, const struct resource *resource)
{
	vec_foreach(pid, &resource->servers) {
		const struct process *server = snapshot_find_process(snapshot, *pid);
		const struct thread *thread = server ? process_live_thread(server) : NULL;

		if (thread && thread->state == THREAD_STOPPED)
			return true;
	}
	return false;
}

/* A frozen filesystem can itself be read. A healthy server keeps its clients waiting too, but not
 * for long. */
static bool can_block_reads(const struct snapshot *snapshot, int number, bool is_long, int depth)
{
	const struct resource *resource = resource_at(&snapshot->kernel, number);

	if (resource->kind == RESOURCE_FUSE || resource->kind == RESOURCE_NFS)
		return is_long || has_stopped_server(snapshot, resource);
	if (resource->is_halted && depth)
		return true;
	vec_foreach(below, &resource->below)
		if (depth < DEEPEST_RESOURCE && can_block_reads(snapshot, *below, is_long, depth + 1))
			return true;
	return false;
}

/* To open a program or a library there would add us to the victims. */
static void shun_resources(struct kernel_reader *reader, const struct sleeper *sleeper)
{
	const struct snapshot *snapshot = reader->snapshot;
	bool is_long = sleeper->thread->since_is_lower_bound ||
	               (sleeper->wait.began ?: sleeper->thread->since) <=
	                       snapshot->origin.now - MIN(snapshot->min_age, SECOND);

	vec_foreach(number, &sleeper->wait.resources) {
		struct resource *resource = resource_at(reader->view, *number);

		resource->is_shunned = resource->is_shunned || can_block_reads(snapshot, *number, is_long, 0);
	}
}

/* A wait for a page also counts as one for I/O if another thread has only locked it. So it is taken as a
 * request only where the device may not count its own. */
static void note_io_wait(struct kernel_reader *reader, const struct sleeper *sleeper)
{
	struct resource *resource = kernel_wait_resource(reader->view, &sleeper->wait);

	if (resource && resource->kind == RESOURCE_FILESYSTEM && resource->below.count)
		resource = resource_at(reader->view, *resource->below.items);
	if (resource && sleeper->thread->record->in_iowait &&
	    (text_in(resource->type, "dm", "multipath") ||
	     kernel_stack_has(&sleeper->thread->kernel_stack, "submit_bio_wait")))
		resource->is_awaited = true;
}

static void read_wait(struct kernel_reader *reader, int pid, struct thread *thread, address_vec *buffer)
{
	struct sleeper sleeper = {pid, thread, .task = reader->memory.probe ? thread->record->task : 0};

	if (sleeper.task)
		read_stack_words(reader, &sleeper, buffer);
	if (thread->kernel_area == AREA_MEMORY_LIMIT)
		sleeper_add_resource(reader, &sleeper, resource_of_memory_limit(reader, thread->tid));
	else if (sleeper.task)
		read_with_bpf(reader, &sleeper);
	else
		read_without_bpf(reader, &sleeper);
	progress_measure_thread(reader, thread, &sleeper.wait);
	note_io_wait(reader, &sleeper);
	shun_resources(reader, &sleeper);
	vec_push(&reader->view->arena, &reader->view->waits, sleeper.wait);
	thread->kernel_wait = (int)reader->view->waits.count;
	thread->kernel_wait_fact = reader->memory.error && snapshot_find_process(reader->snapshot, pid)
	                                   ? (struct fact){FACT_FAILED, -reader->memory.error}
	                                   : (struct fact){FACT_KNOWN, 0};
}

static void read_waits(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	cleanup(kernel_reader_close) struct kernel_reader reader = {};
	address_vec buffer = {};

	if (!needs->count)
		return;
	kernel_reader_open(&reader, collector, snapshot);
	buffer.items = arena_alloc(&reader.arena, STACK_SIZE);
	vec_foreach(need, needs) {
		struct thread *thread = snapshot_find_thread(snapshot, need->pid, need->tid);

		if (thread && !thread->kernel_wait_fact.state && clock_now() < collector->deadline)
			read_wait(&reader, need->pid, thread, &buffer);
	}
}

const struct fact_reader kernel_wait_fact_reader = {.sample = read_waits};
