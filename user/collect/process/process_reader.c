#include "collect/process/process_reader.h"

#include "target/live/proc_text.h"

struct process_reader process_reader_open(struct process *process)
{
	const struct thread *live = process_live_thread(process);

	return (struct process_reader){.process = process,
	                               .target = {process->pid, live ? live->tid : process->pid}};
}

void process_reader_close(struct process_reader *reader)
{
	if (reader->unwinder)
		unwinder_free(reader->unwinder);
	arena_free(&reader->arena);
	*reader = (struct process_reader){};
}

bool process_reader_thread_is_parked(struct process_reader *reader, const struct thread *thread)
{
	struct task_record now = {};
	char *text;
	int r = thread ? target_read_file((struct target){reader->target.pid, thread->tid}, "status",
	                                  &reader->arena, &text, NULL)
	               : -ESRCH;

	if (r < 0) {
		reader->unwind_failure = target_is_gone(r) ? reader->unwind_failure : r;
		return false;
	}
	proc_parse_status(text, &now);
	return *(proc_field(text, "State:") ?: "R") != 'R' && now.switches == thread->record->switches;
}

enum fact process_reader_note_result(struct process_reader *reader, int result)
{
	enum fact fact = result >= 0 ? FACT_KNOWN : target_is_gone(result) ? FACT_GONE : FACT_FAILED;

	/* A process that has not moved has not gone: the file is one that this kernel lacks, or is hidden. */
	if (result == -ENOENT &&
	    process_reader_thread_is_parked(reader, process_live_thread(reader->process)))
		fact = FACT_FAILED;
	if (fact == FACT_FAILED)
		reader->process->last_error = -result;
	return fact;
}

int process_reader_mappings(struct process_reader *reader)
{
	if (!reader->maps_result)
		reader->maps_result =
			target_read_maps(reader->target, &reader->arena, &reader->mappings) ?: 1;
	return MIN(reader->maps_result, 0);
}

static int note_for_unwinder(struct process_reader *reader, int result)
{
	if (result < 0 && result != -EFAULT && result != -ESRCH && result != -EBADFD)
		reader->unwind_failure = result;
	return result;
}

static int read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	struct process_reader *reader = context;
	const struct stack_capture *capture = reader->capture;
	uint64_t top = capture ? capture->registers.value[REGISTER_SP] : 0, first, end;

	if (!capture || mapping_find(&reader->mappings, address) != mapping_find(&reader->mappings, top))
		return note_for_unwinder(reader, target_read_memory(reader->target, address, buffer, size));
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
	return note_for_unwinder(context,
	                         target_open_mapping(((struct process_reader *)context)->target, mapping));
}

static int open_in_root(void *context, const char *path)
{
	return target_open_in_root(((struct process_reader *)context)->target, path);
}

int process_reader_unwinder(struct process_reader *reader, struct unwinder **ret)
{
	int r = process_reader_mappings(reader);

	if (r < 0)
		return r;
	if (!reader->unwinder) {
		reader->unwind_target =
			(struct unwind_target){&reader->mappings, reader,       read_memory,
		                               open_mapping,      open_in_root, .skip_runtime_sources = true};
		reader->unwinder = unwinder_new(&reader->unwind_target);
	}
	*ret = reader->unwinder;
	return 0;
}
