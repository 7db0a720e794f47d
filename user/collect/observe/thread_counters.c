#include "collect/observe/thread_counters.h"

#include "target/live/proc_text.h"

int thread_file_read(struct process_reader *reader, int tid, const char *name, char **ret)
{
	return target_read_file(&reader->target, arena_printf(&reader->arena, "task/%d/%s", tid, name),
	                        &reader->arena, ret, NULL);
}

/* In `stat`, the count of minor faults is the eighth field after the name. */
static int64_t faults_in(const char *stat)
{
	const char *field = strrchr(stat, ')');

	for (int i = 0; field && i < 8; i++)
		field = strchr(field + 1, ' ');
	return strtoll(field ?: "", NULL, 10);
}

void thread_counters_read(struct process_reader *reader, int tid, struct thread_counters *counters)
{
	struct proc_stat stat;
	char *text;

	if (thread_file_read(reader, tid, "schedstat", &text) == 0) {
		counters->cpu_time = strtoll(text, &text, 10);
		counters->cpu_wait = strtoll(text, &text, 10);
		counters->turns = strtoll(text, NULL, 10);
	}
	if (thread_file_read(reader, tid, "stat", &text) == 0 && proc_parse_stat(text, &stat) == 0) {
		counters->faults = faults_in(text);
		counters->state = stat.state;
	}
	if (thread_file_read(reader, tid, "io", &text) < 0)
		return;
	counters->reads = (int64_t)proc_number(text, "syscr:", 10);
	counters->writes = (int64_t)proc_number(text, "syscw:", 10);
	counters->bytes = (int64_t)(proc_number(text, "rchar:", 10) + proc_number(text, "wchar:", 10));
	counters->disk_bytes = (int64_t)proc_number(text, "read_bytes:", 10);
}
