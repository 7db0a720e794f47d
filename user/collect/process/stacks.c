/* A thread's stack, read while it is parked or copied by a probe. */
#include "base/file.h"
#include "collect/process/process_reader.h"
#include "target/tasks.h"

/* The unwinder goes on without what it cannot have, and a lock is told by its frames. A library that we may
 * not open costs only the frames beyond it; the rest is a failure, as is any loss within libc. */
static int judge_stack(const struct subject *subject, const struct stack *stack)
{
	int failure = subject->unwind_failure;
	bool is_lasting = failure == -EACCES || failure == -EPERM || failure == -ENOENT || failure == -ESTALE;

	vec_foreach(frame, &stack->frames)
		if (is_lasting && frame->module && !module_is_c_runtime(frame->module))
			return 0;
	return failure;
}

int stack_read(struct subject *subject, struct thread *thread)
{
	struct registers registers = {.known = thread->record->registers_known};
	struct unwinder *unwinder;
	int r;

	if (!registers.known)
		return -ESRCH;
	if (subject->process->is_32_bit)
		return 0;
	r = subject_unwinder(subject, &unwinder);
	if (r < 0)
		return r;
	memcpy(registers.value, thread->record->registers, sizeof(registers.value));
	errno = 0;
	thread->stack = unwinder_unwind(unwinder, &registers, &thread->arena);
	subject->unwind_failure = file_read_failure() ?: subject->unwind_failure;
	/* The second look vouches for a lock's waiter. Another thread may wake before it, and still be ruled
	 * out. */
	if (thread->wait.kind != WAIT_LOCK && !subject_thread_is_parked(subject, thread))
		thread->stack.complete = false;
	return judge_stack(subject, &thread->stack);
}

int stack_sources_read(struct subject *subject, struct thread *thread)
{
	struct unwinder *unwinder;
	int r = subject_unwinder(subject, &unwinder);

	if (r == 0)
		unwinder_add_sources(unwinder, &thread->stack, &thread->arena);
	return r;
}

struct stack captured_stack_unwind(struct subject *subject, const struct stack_capture *capture,
                                   struct arena *arena)
{
	struct unwinder *unwinder;
	struct stack stack;

	if (subject_unwinder(subject, &unwinder) < 0)
		return (struct stack){};
	subject->capture = capture;
	stack = unwinder_unwind(unwinder, &capture->registers, arena);
	subject->capture = NULL;
	return stack;
}
