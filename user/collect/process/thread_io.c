/* Whether one thread has ever read or written. */
#include "collect/fact_reader.h"
#include "target/live/proc_text.h"

static int read_io(struct process_reader *reader, const struct need *need, void *holder)
{
	struct thread *thread = holder;
	char *text;
	int r = target_read_file(&reader->target, arena_printf(&reader->arena, "task/%d/io", need->tid),
	                         &reader->arena, &text, NULL);

	if (r < 0)
		return r;
	thread->io.has_read = proc_number(text, "rchar:", 10) > 0;
	thread->io.has_written = proc_number(text, "wchar:", 10) > 0;
	return 0;
}

const struct fact_reader thread_io_fact_reader = {.read = read_io};
