/* A sleeping thread's stack, and the source lines of its frames. */
#include "base/file.h"
#include "collect/fact_reader.h"

/* Decides whether a read error makes the stack unusable. The unwinder skips a page or a file that it cannot
 * read, but locks are recognised by their frames in libc. A library outside libc that cannot be opened loses
 * only the frames beyond it, which is acceptable. Any other error is a failure. */
static int judge_stack(const struct stack *stack, int error)
{
	bool is_lasting = error == -EACCES || error == -EPERM || error == -ENOENT || error == -ESTALE ||
	                  error == -EHOSTDOWN;

	vec_foreach(frame, &stack->frames)
		if (is_lasting && frame->module && !module_is_c_runtime(frame->module))
			return 0;
	return error;
}

/* Once the stacks of two neighbours in the same call are wanted, those of a whole pool will be. */
static void fetch_pool(struct process_reader *reader, const struct thread *thread)
{
	const struct arch *arch = reader->target.backend->arch;
	const struct thread *first = reader->process->threads.items,
			    *end = first + reader->process->threads.count;
	uint64_t place = thread->record->registers[arch->instruction_pointer], stack_pointers[MOST_SPANS];
	size_t count = 0;

	if (thread == first || !thread[-1].stack_fact.state ||
	    target_has_stack_top(&reader->target, thread->record->registers[arch->stack_pointer]))
		return;
	for (const struct thread *next = thread;
	     next < end && count < MOST_SPANS && !next->stack_fact.state &&
	     next->record->registers[arch->instruction_pointer] == place;
	     next++)
		stack_pointers[count++] = next->record->registers[arch->stack_pointer];
	if (count > 1)
		target_fetch_stack_tops(&reader->target, stack_pointers, count);
}

/* The second look notices if a lock's waiter has run, and if a thread that has long been parked has. Others
 * are free to run before that look. */
static bool may_run_unnoticed(const struct process_reader *reader, const struct thread *thread)
{
	return wait_indefinite_kind(&thread->wait) != WAIT_LOCK &&
	       !thread_is_parked(thread, reader->collector->reader_look);
}

static int read_stack(struct process_reader *reader, unused const struct need *need, void *holder)
{
	struct thread *thread = holder;
	struct registers registers = arch_registers_of(reader->target.backend->arch, thread->record, NULL);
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
	fetch_pool(reader, thread);
	errno = 0;
	thread->stack = unwinder_unwind(unwinder, &registers, &thread->arena);
	reader->file_error = file_read_failure() ?: reader->file_error;
	r = reader->file_error ?: unwinder_last_error(unwinder);
	if (may_run_unnoticed(reader, thread))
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
