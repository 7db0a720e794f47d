/* The memory at a futex, and the name of the variable that it lies in. */
#include "collect/fact_reader.h"
#include "runtime/runtime.h"

static int read_words(struct process_reader *reader, const struct need *need, void *holder)
{
	const struct process *process = reader->process;
	int r = runtime_of(process)->read_lock(&reader->target, process,
	                                       process_find_thread(process, need->tid), holder);

	/* Only a live process can have unmapped it. A core has left it out. */
	return target_is_gone(r) && !reader->target.backend->is_live ? -ENODATA : r;
}

static int read_name(struct process_reader *reader, unused const struct need *need, void *holder)
{
	struct lock_words *lock = holder;
	struct unwinder *unwinder;
	int r = process_reader_unwinder(reader, &unwinder);

	if (r == 0)
		lock->variable = unwinder_name_variable(unwinder, lock->address, &reader->process->arena);
	return r;
}

const struct fact_reader lock_words_fact_reader = {.read = read_words};
const struct fact_reader lock_name_fact_reader = {.read = read_name};
