#include "collect/process/process_reader.h"

#include "target/live/proc_text.h"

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

bool subject_thread_is_parked(struct subject *subject, const struct thread *thread)
{
	struct task_record now = {};
	char *text;
	int r = thread ? target_read_file((struct target){subject->target.pid, thread->tid}, "status",
	                                  &subject->arena, &text, NULL)
	               : -ESRCH;

	if (r < 0) {
		subject->unwind_failure = target_is_gone(r) ? subject->unwind_failure : r;
		return false;
	}
	proc_parse_status(text, &now);
	return *(proc_field(text, "State:") ?: "R") != 'R' && now.switches == thread->record->switches;
}

enum fact subject_note_result(struct subject *subject, int result)
{
	enum fact fact = result >= 0 ? FACT_KNOWN : target_is_gone(result) ? FACT_GONE : FACT_FAILED;

	/* A process that has not moved has not gone: the file is one that this kernel lacks, or is hidden. */
	if (result == -ENOENT && subject_thread_is_parked(subject, process_live_thread(subject->process)))
		fact = FACT_FAILED;
	if (fact == FACT_FAILED)
		subject->process->trouble = -result;
	return fact;
}

int subject_read_maps(struct subject *subject)
{
	if (!subject->maps_result)
		subject->maps_result =
			target_read_maps(subject->target, &subject->arena, &subject->mappings) ?: 1;
	return MIN(subject->maps_result, 0);
}

static int note_for_unwinder(struct subject *subject, int result)
{
	if (result < 0 && result != -EFAULT && result != -ESRCH && result != -EBADFD)
		subject->unwind_failure = result;
	return result;
}

static int read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	struct subject *subject = context;
	const struct stack_capture *capture = subject->capture;
	uint64_t top = capture ? capture->registers.value[REGISTER_SP] : 0, first, end;

	if (!capture || mapping_find(&subject->mappings, address) != mapping_find(&subject->mappings, top))
		return note_for_unwinder(subject, target_read_memory(subject->target, address, buffer, size));
	first = MAX(address, top);
	end = MIN(address + size, top + capture->size);
	if (first >= end)
		return -EFAULT;
	memset(buffer, 0, size);
	memcpy((char *)buffer + (first - address), (const char *)capture->bytes + (first - top), end - first);
	return 0;
}

static int open_mapping(void *context, const struct mapping *mapping)
{
	return note_for_unwinder(context, target_open_mapping(((struct subject *)context)->target, mapping));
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
