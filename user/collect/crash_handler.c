#include "collect/crash_handler.h"

#include "collect/waits/wait_reader.h"
#include "target/core/threads.h"
#include "unwind/unwind.h"

enum {
	MOST_HANDLERS = 4, /* one handler's abort() can run another */
	MOST_THREADS_IN_HANDLERS = 4096,
	DEEPEST_HANDLER = 32 << 10 /* bytes of stack */
};

/* The start of a `ucontext_t`, which is alike on all 64-bit processors. */
struct context_header {
	uint64_t flags, link;
	uint64_t stack_start, stack_flags, stack_size; /* of the alternate signal stack */
};

static bool is_on_alternate_stack(const struct context_header *context, uint64_t address)
{
	return address - context->stack_start < context->stack_size;
}

/* For a handler that cannot be unwound, as Go's. On an alternate stack, the context that describes that very
 * stack and was saved elsewhere is the outermost handler's, and so cannot be left over from an earlier one.
 */
static bool find_context_on_alternate_stack(struct core *core, const struct task_record *record,
                                            struct registers *ret)
{
	const struct arch *arch = core->backend.arch;
	const int *places = arch->core->context_places;
	uint64_t sp = record->registers[arch->stack_pointer] & -sizeof(uint64_t);
	uint64_t words[DEEPEST_HANDLER / sizeof(uint64_t)];
	ssize_t count = address_space_read(&core->space, sp, words, sizeof(words)) / (ssize_t)sizeof(*words);

	for (ssize_t at = 0; at + arch->core->context_registers + MOST_CORE_REGISTERS <= count; at++) {
		const struct context_header *context = (const struct context_header *)&words[at];
		const uint64_t *saved = &words[at + arch->core->context_registers];

		if (context->link || context->flags > UINT8_MAX || context->stack_size > INT32_MAX ||
		    !is_on_alternate_stack(context, sp) ||
		    !is_on_alternate_stack(context, sp + at * sizeof(*words)))
			continue;
		for (int i = 0; i < arch->register_count; i++)
			ret->value[i] = saved[places ? places[i] : i];
		ret->known = record->registers_known;
		if (!is_on_alternate_stack(context, ret->value[arch->stack_pointer]))
			return true;
	}
	return false;
}

static bool leave_handler(struct core *core, struct unwinder *unwinder, struct task_record *record)
{
	struct registers registers = arch_registers_of(core->backend.arch, record, NULL);

	for (int i = 0; i < MOST_HANDLERS && unwinder_leave_handler(unwinder, &registers); i++)
		if (core_adopt_interrupted_call(core, record, &registers))
			return true;
	return find_context_on_alternate_stack(core, record, &registers) &&
	       core_adopt_interrupted_call(core, record, &registers);
}

bool crash_handlers_unwind(struct core *core)
{
	cleanup(target_close) struct target target = {&core->backend, core->file.pid, .tid = core->file.pid};
	cleanup(unwinder_freep) struct unwinder *unwinder = NULL;
	size_t tried = 0;
	bool any = false;

	/* A signal from outside has found each thread where it really was, even if that is in a handler. */
	if (!core->file.signal_is_own || target_read_mappings(&target) < 0)
		return false;
	unwinder = unwinder_new(&target, true);
	/* A handler that is blocked in any other way may be the hang itself. */
	vec_foreach(thread, &core->file.threads) {
		struct task_record *record = core_find_record(core, thread->tid);

		if ((record->state == TASK_IS_RUNNING ||
		     wait_decode(core->backend.arch, record).kind == WAIT_SLEEP) &&
		    tried++ < MOST_THREADS_IN_HANDLERS)
			any |= leave_handler(core, unwinder, record);
	}
	return any;
}
