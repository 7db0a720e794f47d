/* A thread's stack, read while it is parked or copied by a probe. */
#include "collect/proc_text.h"
#include "collect/subject.h"
#include "collect/tasks.h"

static bool has_stayed_parked(struct subject *subject, const struct thread *thread)
{
	struct target target = {subject->target.pid, thread->tid};
	char *text;

	return target_read_file(target, "status", &subject->arena, &text, NULL) == 0 &&
	       *(proc_field(text, "State:") ?: "R") != 'R' &&
	       proc_number(text, "voluntary_ctxt_switches:", 10) +
	                       proc_number(text, "nonvoluntary_ctxt_switches:", 10) ==
	               thread->record->switches;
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
	thread->stack = unwinder_unwind(unwinder, &registers, &thread->arena);
	/* The second look vouches for a lock's waiter. Another thread may wake before it, and still be ruled
	 * out. */
	if (thread->wait.kind != WAIT_LOCK && !has_stayed_parked(subject, thread))
		thread->stack.complete = false;
	return 0;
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
