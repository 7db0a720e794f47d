/* Waits that come with a process's start or end: vfork, exec, a core dump and the end of a PID namespace. */
#include "base/text.h"
#include "collect/kernel/kernel_reader.h"

enum {
	MOST_ACTORS = 64
};

/* The child points to a completion that lies on its parent's stack. */
static bool read_vfork(struct kernel_reader *reader, struct sleeper *sleeper)
{
	enum syscall_id call = sleeper->thread->wait.call;

	if (call != SYSCALL_vfork && call != SYSCALL_clone && call != SYSCALL_clone3)
		return false;
	vec_foreach(word, &sleeper->words) {
		const struct task_record *child = kernel_reader_task(reader, *word);

		if (child && kernel_get(&reader->memory, *word, AT_TASK_VFORK_DONE) - sleeper->stack_pointer <
		                     8 * sleeper->words.count) {
			sleeper->wait.kind = KERNEL_WAIT_VFORK;
			return sleeper_add_actor(reader, sleeper, *word);
		}
	}
	return false;
}

/* Since Linux 5.16 a dump belongs to the thread group, and no longer to the memory map. */
static uint64_t find_dumper(struct kernel_memory *memory, uint64_t task)
{
	uint64_t state =
		kernel_has(memory, AT_MM_CORE_STATE)
			? kernel_get(memory, kernel_get(memory, task, AT_TASK_MM), AT_MM_CORE_STATE)
			: kernel_get(memory, kernel_get(memory, task, AT_TASK_SIGNAL), AT_SIGNAL_CORE_STATE);

	return kernel_get(memory, state, AT_CORE_DUMPER);
}

/* Both a dump and exec first wait until SIGKILL has ended the other threads. */
static bool read_siblings(struct kernel_reader *reader, struct sleeper *sleeper)
{
	const struct process *process = snapshot_find_process(reader->snapshot, sleeper->pid);
	const struct thread *self = sleeper->thread;
	uint64_t dumper =
		self->record->flags & TASK_FLAGS_ENDING ? find_dumper(&reader->memory, sleeper->task) : 0;
	struct kernel_wait *wait = &sleeper->wait;

	if (dumper && dumper != sleeper->task) {
		sleeper_add_actor(reader, sleeper, dumper);
	} else if (process && self->wait.sleep == SLEEP_UNINTERRUPTIBLE &&
	           (self->kernel_area == AREA_CORE_DUMP ||
	            kernel_stack_has(&self->kernel_stack, "begin_new_exec"))) {
		wait->actors_are_guessed = true;
		vec_foreach(thread, &process->threads)
			if (thread != self && thread->wait.sleep == SLEEP_UNINTERRUPTIBLE &&
			    !(thread->record->flags & TASK_FLAGS_ENDING) && wait->actors.count < MOST_ACTORS)
				sleeper_add_actor(reader, sleeper, thread->record->task);
	}
	if (wait->actors.count)
		wait->kind = KERNEL_WAIT_SIBLING;
	return wait->actors.count;
}

static const char *pid_namespace_of(struct kernel_reader *reader, int pid)
{
	struct target target = {reader->collector->backend, .tid = pid};
	const char *link;

	return target_read_link(&target, "ns/pid", &reader->arena, &link) < 0 ? NULL : link;
}

/* It has killed every process of the namespace, and has reaped those whose parent was inside. */
static bool read_namespace_exit(struct kernel_reader *reader, struct sleeper *sleeper)
{
	const struct process *init = snapshot_find_process(reader->snapshot, sleeper->pid);
	const char *namespace = init && sleeper->thread->kernel_area == AREA_NAMESPACE_EXIT
	                                ? pid_namespace_of(reader, sleeper->thread->tid)
	                                : NULL;

	if (!namespace)
		return false;
	sleeper->wait.kind = KERNEL_WAIT_NAMESPACE_EXIT;
	vec_foreach(process, &reader->snapshot->processes)
		if (process != init && process->namespace_depth == init->namespace_depth &&
		    sleeper->wait.actors.count < MOST_ACTORS &&
		    text_is(pid_namespace_of(reader, process->pid), namespace))
			vec_push(&reader->view->arena, &sleeper->wait.actors,
			         (struct actor){process->pid, 0});
	return true;
}

bool read_process_wait(struct kernel_reader *reader, struct sleeper *sleeper)
{
	return read_namespace_exit(reader, sleeper) ||
	       (sleeper->task && (read_vfork(reader, sleeper) || read_siblings(reader, sleeper)));
}
