/* A sleeping thread's stack, and the source lines of its frames. */
#include "base/file.h"
#include "collect/fact_reader.h"

/* Decides whether a read error makes the stack unusable. The unwinder skips a page or a file that it cannot
 * read, but locks are recognised by their frames in libc. A library outside libc that cannot be opened loses
 * only the frames beyond it, which is acceptable. Any other error is a failure. */
static int judge_stack(const struct stack *stack, int error)
{
	bool is_lasting = error == -EACCES || error == -EPERM || error == -ENOENT || error == -ESTALE;

	vec_foreach(frame, &stack->frames)
		if (is_lasting && frame->module && !module_is_c_runtime(frame->module))
			return 0;
	return error;
}

static int read_stack(struct process_reader *reader, unused const struct need *need, void *holder)
{
	struct thread *thread = holder;
	struct registers registers = {.known = thread->record->registers_known};
	struct unwinder *unwinder;
	int r, has_run = 0;

	/* A thread that spins has no registers at rest, but it has been sampled. */
	if (reader->process->spin.is_found && reader->process->threads.count == 1 &&
	    !wait_is_indefinite(&thread->wait)) {
		thread->stack = stack_copy(&thread->arena, &reader->process->spin.stack);
		return 0;
	}
	if (!registers.known)
		return -ESRCH;
	if (reader->process->is_32_bit)
		return 0;
	r = process_reader_unwinder(reader, &unwinder);
	if (r < 0)
		return r;
	memcpy(registers.value, thread->record->registers, sizeof(registers.value));
	errno = 0;
	thread->stack = unwinder_unwind(unwinder, &registers, &thread->arena);
	reader->file_error = file_read_failure() ?: reader->file_error;
	r = reader->file_error ?: unwinder_last_error(unwinder);
	/* The second look confirms that a lock's waiter has not run. Other threads are free to run before
	 * that look, so check here that they did not run while their stacks were read. */
	if (wait_indefinite_kind(&thread->wait) != WAIT_LOCK)
		has_run = target_thread_has_run(&reader->target, thread->tid, thread->record->switches);
	if (has_run)
		thread->stack.complete = false;
	return judge_stack(&thread->stack, has_run < 0 && !target_is_gone(has_run) ? has_run : r);
}

static int read_sources(struct process_reader *reader, unused const struct need *need, void *holder)
{
	struct thread *thread = holder;
	struct unwinder *unwinder;
	int r = process_reader_unwinder(reader, &unwinder);

	if (r == 0)
		unwinder_add_sources(unwinder, &thread->stack, &thread->arena);
	return r;
}

const struct fact_reader stack_fact_reader = {.read = read_stack};
const struct fact_reader sources_fact_reader = {.read = read_sources};
