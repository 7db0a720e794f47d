#include "collect/observe/stack_samples.h"

enum {
	/* Enough for the variables of a function that was built without optimisation. */
	STATE_BYTES = 256,
	MOST_UNWOUND = 16
};

int stack_samples_count_states(const struct arch *arch, const capture_vec *captures)
{
	cleanup(arena_free) struct arena arena = {};
	struct table states = {};
	int count = 0;

	vec_foreach(capture, captures) {
		struct registers state = capture->registers;

		state.value[arch->instruction_pointer] =
			hash_bytes(capture->bytes, MIN(capture->size, STATE_BYTES));
		count += !table_get(&states, state.value, sizeof(state.value));
		table_set(&arena, &states, state.value, sizeof(state.value), &states);
	}
	return count;
}

/* Two stacks are alike if they differ only in the place within the innermost function. */
static uint64_t likeness_of(const struct stack *stack)
{
	const char *innermost = stack->frames.items[0].function ?: "";
	uint64_t hash = hash_bytes(innermost, strlen(innermost));

	for (size_t i = 1; i < stack->frames.count; i++)
		hash = hash_bytes((uint64_t[]){hash, stack->frames.items[i].offset}, 2 * sizeof(hash));
	return hash;
}

static struct stack commonest_stack(struct unwinder *unwinder, const capture_vec *captures,
                                    struct arena *arena)
{
	struct stack commonest = {};
	struct table counts = {};
	size_t most = 0;

	for (size_t i = 0; i < captures->count; i += howmany(captures->count, MOST_UNWOUND)) {
		struct stack stack = unwinder_unwind_capture(unwinder, &captures->items[i], arena);
		size_t count;

		if (!stack.frames.count)
			continue;
		count = (size_t)table_get_number(&counts, likeness_of(&stack)) + 1;
		table_set_number(arena, &counts, likeness_of(&stack), (void *)count);
		if (count > most)
			commonest = stack;
		most = MAX(most, count);
	}
	return commonest;
}

/* The thread may have woken since, so this stack never counts as complete. */
static struct stack resting_stack(struct process_reader *reader, struct unwinder *unwinder,
                                  const struct subject *subject)
{
	struct registers registers =
		arch_registers_of(reader->target.backend->arch, &subject->resting, subject->thread->record);
	struct stack stack;

	stack = unwinder_unwind(unwinder, &registers, &reader->arena);
	stack.complete = false;
	return stack;
}

void stack_samples_sum_up(struct process_reader *reader, struct subject *subject)
{
	struct activity *activity = &subject->activity;
	bool mostly_ran = activity->looks_running * 2 >= activity->looks;
	struct unwinder *unwinder;
	struct stack stack;

	activity->samples = (int)subject->captures.count;
	activity->states = stack_samples_count_states(reader->target.backend->arch, &subject->captures);
	if (reader->process->is_32_bit ||
	    (!mostly_ran && (!activity->sleeps || subject->thread->stack.complete)) ||
	    process_reader_unwinder(reader, &unwinder) < 0)
		return;
	stack = mostly_ran ? commonest_stack(unwinder, &subject->captures, &reader->arena)
	                   : resting_stack(reader, unwinder, subject);
	unwinder_add_sources(unwinder, &stack, &reader->arena);
	activity->stack = stack_copy(&reader->process->image_arena, &stack);
}
