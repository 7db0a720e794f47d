#include "collect/process/process_reader.h"

#include "collect/collect.h"
#include "target/live/proc_text.h"

struct process_reader process_reader_open(struct collector *collector, struct process *process)
{
	const struct thread *live = process_live_thread(process);

	return (struct process_reader){
		collector, process,
		.target = {collector->backend, process->pid, live ? live->tid : process->pid,
	                   .kernel = collector->snapshot ? &collector->snapshot->kernel : NULL}};
}

void process_reader_close(struct process_reader *reader)
{
	unwinder_free(reader->unwinder);
	target_close(&reader->target);
	arena_free(&reader->arena);
	*reader = (struct process_reader){};
}

int process_reader_unwinder(struct process_reader *reader, struct unwinder **ret)
{
	int r = target_read_mappings(&reader->target);

	if (r < 0)
		return r;
	if (!reader->unwinder)
		reader->unwinder = unwinder_new(&reader->target, true);
	*ret = reader->unwinder;
	return 0;
}

static bool has_kept_still(const struct process_reader *reader)
{
	const struct thread *thread = process_live_thread(reader->process);

	return thread && target_thread_has_run(&reader->target, thread->tid, thread->record->switches) == 0;
}

/* Whether the pid may now belong to a process that started after the look. A twin of the one that the look
 * saw has the same count of context switches, and may have the same start time, which /proc gives in ticks.
 */
static bool may_be_reused(struct process_reader *reader)
{
	nsec_t began = reader->collector->look_began;
	struct proc_stat stat;
	char *text;
	int r = began ? target_read_file(&reader->target, "stat", &reader->arena, &text, NULL) : -ENODATA;

	if (r < 0)
		return target_is_gone(r);
	return proc_parse_stat(text, &stat) == 0 && proc_stat_start(&stat) >= start_time_round(began);
}

/* ENOENT usually means that the process has gone. But if it has not run since the look, the file is hidden or
 * this kernel lacks it, which is a failure. Older kernels also give EACCES for a process that has just gone.
 */
static bool has_gone(struct process_reader *reader, int error)
{
	if (error == -ENOENT)
		return !has_kept_still(reader) || may_be_reused(reader);
	return error == -ESRCH || (error == -EACCES && may_be_reused(reader));
}

struct fact process_reader_note_result(struct process_reader *reader, int result)
{
	if (result >= 0)
		return (struct fact){.state = FACT_KNOWN};
	if (has_gone(reader, result))
		return (struct fact){.state = FACT_GONE};
	reader->process->last_error = -result;
	return (struct fact){FACT_FAILED, -result};
}
