/* A thread's stack, read while it is parked or copied by a probe. */
#include "base/file.h"
#include "collect/process/process_reader.h"
#include "target/tasks.h"

/* The unwinder goes on without what it cannot have, and a lock is told by its frames. A library that we may
 * not open costs only the frames beyond it; the rest is a failure, as is any loss within libc. */
static int judge_stack(const struct process_reader *reader, const struct stack *stack)
{
	int failure = reader->unwind_failure;
	bool is_lasting = failure == -EACCES || failure == -EPERM || failure == -ENOENT || failure == -ESTALE;

	vec_foreach(frame, &stack->frames)
		if (is_lasting && frame->module && !module_is_c_runtime(frame->module))
			return 0;
	return failure;
}

int stack_read(struct process_reader *reader, struct thread *thread)
{
	struct registers registers = {.known = thread->record->registers_known};
	struct unwinder *unwinder;
	int r;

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
	reader->unwind_failure = file_read_failure() ?: reader->unwind_failure;
	/* The second look vouches for a lock's waiter. Another thread may wake before it, and still be ruled
	 * out. */
	if (thread->wait.kind != WAIT_LOCK && !process_reader_thread_is_parked(reader, thread))
		thread->stack.complete = false;
	return judge_stack(reader, &thread->stack);
}

int stack_sources_read(struct process_reader *reader, struct thread *thread)
{
	struct unwinder *unwinder;
	int r = process_reader_unwinder(reader, &unwinder);

	if (r == 0)
		unwinder_add_sources(unwinder, &thread->stack, &thread->arena);
	return r;
}

struct stack captured_stack_unwind(struct process_reader *reader, const struct stack_capture *capture,
                                   struct arena *arena)
{
	struct unwinder *unwinder;
	struct stack stack;

	if (process_reader_unwinder(reader, &unwinder) < 0)
		return (struct stack){};
	reader->capture = capture;
	stack = unwinder_unwind(unwinder, &capture->registers, arena);
	reader->capture = NULL;
	return stack;
}
