/* The memory at a futex, and the name of the variable that it lies in. */
#include "collect/fact_reader.h"
#include "runtime/runtime.h"

static int read_words(struct process_reader *reader, const struct need *need, void *holder)
{
	const struct process *process = reader->process;

	return runtime_of(process)->read_lock(&reader->target, process,
	                                      process_find_thread(process, need->tid), holder);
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
