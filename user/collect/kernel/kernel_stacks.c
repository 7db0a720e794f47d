/* The kernel stacks of sleeping threads: from BPF, all in one pass, or else from /proc. Both leave out the
 * scheduler's own functions, and those of most locks. */
#include "base/text.h"
#include "collect/fact_reader.h"
#include "kernel_record.h"
#include "probe/kernel/kernel_probe.h"

/* "fuse_lookup+0x5c/0x170 [fuse]" */
static void add_frame(struct thread *thread, const char *line)
{
	const char *plus = strchr(line, '+'), *module = strstr(line, " [");
	struct arena *arena = &thread->arena;
	struct frame frame = {.module = "[kernel]", .kernel = true};

	/* A bare number is an address that has no name, which must not be saved. */
	if (!*line || *line == '0' || thread->kernel_stack.frames.count == MOST_KERNEL_FRAMES)
		return;
	/* The compiler's suffixes, as in "f.isra.0", differ from build to build. */
	frame.function = arena_strndup(arena, line, strcspn(line, "+. \n"));
	frame.offset = plus ? strtoull(plus + 1, NULL, 16) : 0;
	if (module)
		frame.module = arena_strdup(arena, module + 1);
	vec_push(arena, &thread->kernel_stack.frames, frame);
}

/* Only CAP_SYS_ADMIN may read `stack`. A process's owner may read `wchan`, which is its innermost frame. */
static int read_from_proc(struct collector *collector, int pid, struct thread *thread)
{
	struct target target = {collector->backend, pid, .tid = thread->tid};
	cleanup(arena_free) struct arena arena = {};
	char *text;
	int r = target_read_file(&target, "stack", &arena, &text, NULL);

	thread->kernel_stack.complete = r == 0;
	if (r < 0 && r != -ETIMEDOUT)
		r = target_read_file(&target, "wchan", &arena, &text, NULL);
	while (r == 0 && text) {
		const char *line = strsep(&text, "\n"), *after_address = strstr(line, ">] ");

		add_frame(thread, after_address ? after_address + strlen(">] ") : line);
	}
	return r == -EACCES || r == -EPERM || r == -ENOENT ? 0 : r;
}

static int read_with_bpf(struct collector *collector, const struct snapshot *snapshot, const need_vec *needs,
                         struct arena *arena, struct table *ret)
{
	VEC(uint64_t) tasks = {};

	vec_foreach(need, needs) {
		const struct thread *thread = snapshot_find_thread(snapshot, need->pid, need->tid);

		if (thread && thread->record->task)
			vec_push(arena, &tasks, thread->record->task);
	}
	if (!tasks.count || !kernel_sources_probe(&collector->kernel))
		return -EOPNOTSUPP;
	return kernel_probe_read_stacks(collector->kernel.probe, tasks.items, tasks.count, arena, ret);
}

static void read_stacks(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	cleanup(arena_free) struct arena arena = {};
	struct table stacks = {};
	bool has_bpf = read_with_bpf(collector, snapshot, needs, &arena, &stacks) == 0;

	vec_foreach(need, needs) {
		struct thread *thread = snapshot_find_thread(snapshot, need->pid, need->tid);
		struct process *process = snapshot_find_process(snapshot, need->pid);
		const string_vec *lines;
		int r;

		if (!thread || thread->kernel_stack_fact.state)
			continue;
		lines = has_bpf ? table_get_number(&stacks, thread->record->task) : NULL;
		r = has_bpf ? (lines ? 0 : -ESRCH) : read_from_proc(collector, need->pid, thread);
		for (size_t i = 0; lines && i < lines->count; i++)
			add_frame(thread, lines->items[i]);
		thread->kernel_stack.complete |= lines != NULL;
		thread->kernel_area = kernel_area_of(&thread->kernel_stack);
		thread->kernel_stack_fact = r == 0                          ? (struct fact){FACT_KNOWN, 0}
		                            : target_is_gone(r) || !process ? (struct fact){FACT_GONE, 0}
		                                                            : (struct fact){FACT_FAILED, -r};
		if (thread->kernel_stack_fact.state == FACT_FAILED && process)
			process->last_error = -r;
	}
}

const struct fact_reader kernel_stack_fact_reader = {.sample = read_stacks};
