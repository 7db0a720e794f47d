#include "analyze/explain/malloc_trace.h"

const char *malloc_race_fix(struct arena *arena, const char *program, const char *libc_version)
{
	return arena_printf(arena,
	                    "call malloc_trim(0) at the top of main in %s, before any thread starts, so that "
	                    "nothing races with ptmalloc's initialisation; or move from glibc %s to 2.42 or "
	                    "later (from 2.34 the race cannot leak the locks)",
	                    program, libc_version ?: "this old");
}

int malloc_trace_compare(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time) ?: (int)a->kind - (int)b->kind;
}

bool malloc_trace_is_of(const struct event *event, const struct process *process)
{
	return process && event_is_of_process(event) && event->pid == process->pid &&
	       event->process_start == process->start && event->execs == process->execs;
}
