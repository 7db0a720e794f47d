#include "collect/subject.h"

struct subject subject_of(struct process *process)
{
	const struct thread *live = process_live_thread(process);

	return (struct subject){.process = process,
	                        .target = {process->pid, live ? live->tid : process->pid}};
}

void subject_release(struct subject *subject)
{
	if (subject->unwinder)
		unwinder_free(subject->unwinder);
	arena_free(&subject->arena);
	*subject = (struct subject){};
}

enum fact fact_from_result(int result)
{
	return result >= 0 ? FACT_KNOWN : target_is_gone(result) ? FACT_GONE : FACT_FAILED;
}

int subject_read_maps(struct subject *subject)
{
	if (!subject->maps_result)
		subject->maps_result =
			target_read_maps(subject->target, &subject->arena, &subject->mappings) ?: 1;
	return MIN(subject->maps_result, 0);
}

static int read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	return target_read_memory(((struct subject *)context)->target, address, buffer, size);
}

static int open_mapping(void *context, const struct mapping *mapping)
{
	return target_open_mapping(((struct subject *)context)->target, mapping);
}

static int open_in_root(void *context, const char *path)
{
	return target_open_in_root(((struct subject *)context)->target, path);
}

int subject_unwinder(struct subject *subject, struct unwinder **ret)
{
	int r = subject_read_maps(subject);

	if (r < 0)
		return r;
	if (!subject->unwinder) {
		subject->unwind_target = (struct unwind_target){
			&subject->mappings, subject,      read_memory,
			open_mapping,       open_in_root, .skip_runtime_sources = true};
		subject->unwinder = unwinder_new(&subject->unwind_target);
	}
	*ret = subject->unwinder;
	return 0;
}
