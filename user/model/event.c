#include "model/event.h"

#include "base/text.h"

const char *const event_kind_names[EVENT_KINDS] = {
	[EVENT_MALLOC_INIT] = "malloc-init",     [EVENT_FORK_LOCK] = "fork-lock",
	[EVENT_FORK_UNLOCK] = "fork-unlock",     [EVENT_FORK_UNLOCK_CHILD] = "fork-unlock-child",
	[EVENT_JOB_INSTALLED] = "job-installed", [EVENT_JOB_RUNNING] = "job-running",
	[EVENT_JOB_FINISHED] = "job-finished",   [EVENT_JOB_NOOP] = "job-noop",
	[EVENT_UNIT_STATE] = "unit-state",       [EVENT_MANAGER_RELOAD] = "manager-reload",
	[EVENT_PROCESS_EXIT] = "process-exit",
};

struct event event_copy(struct arena *arena, const struct event *event)
{
	struct event copy = *event;

	copy.program = arena_strdup(arena, event->program);
	copy.stack = stack_copy(arena, &event->stack);
	copy.unit = arena_strdup(arena, event->unit);
	copy.job_type = arena_strdup(arena, event->job_type);
	copy.outcome = arena_strdup(arena, event->outcome);
	copy.caller_unit = arena_strdup(arena, event->caller_unit);
	return copy;
}

static const char *libc_action(const struct event *event)
{
	if (event->kind == EVENT_MALLOC_INIT)
		return event->inferred ? "is still inside ptmalloc_init, and has set the flag back"
		                       : "finished ptmalloc_init";
	if (event->kind == EVENT_FORK_LOCK)
		return event->skipped ? "skipped taking the malloc locks for fork"
		                      : "took the malloc locks for fork";
	if (event->skipped && event->flag >= 1)
		return event->lock_word ? "skipped releasing the malloc locks after fork, as glibc's count "
		                          "of forks is off"
		                        : "counted off a fork that had not taken the malloc locks";
	if (event->skipped)
		return "skipped releasing the malloc locks after fork";
	return event->lock_word ? "released the malloc locks after fork"
	                        : "released malloc locks that were not held";
}

static const char *caller(struct arena *arena, const struct event *event)
{
	if (!event->pid)
		return "";
	return arena_printf(arena, ", asked by pid %d (%s)%s%s", event->pid, event->program ?: "gone",
	                    event->caller_unit ? " in " : "", event->caller_unit ?: "");
}

const char *event_describe_exit(struct arena *arena, const struct event *event)
{
	return event->signal ? arena_printf(arena, "was killed by %s", signal_name(arena, event->signal))
	                     : arena_printf(arena, "exited with status %d", event->exit_status);
}

const char *event_describe(struct arena *arena, const struct event *event)
{
	const char *unit = event->unit ?: "a unit", *outcome = event->outcome ?: "unknown";
	const char *job = arena_printf(arena, "%s%sjob %d of %s", event->job_type ?: "",
	                               event->job_type ? " " : "", event->job, unit);

	switch (event->kind) {
	case EVENT_JOB_INSTALLED:
		return arena_printf(arena, "%s was queued%s", job, caller(arena, event));
	case EVENT_JOB_RUNNING:
		return arena_printf(arena, "%s began to run", job);
	case EVENT_JOB_FINISHED:
		return arena_printf(arena, "%s finished: %s", job, outcome);
	case EVENT_JOB_NOOP:
		return arena_printf(arena, "%s of %s did nothing, as it is not running%s",
		                    event->job_type ?: "try-restart", unit, caller(arena, event));
	case EVENT_UNIT_STATE:
		return arena_printf(arena, "%s became %s", unit, outcome);
	case EVENT_MANAGER_RELOAD:
		return "systemd reloaded or re-executed itself";
	case EVENT_PROCESS_EXIT:
		return arena_printf(arena, "pid %d %s", event->pid, event_describe_exit(arena, event));
	case EVENT_MALLOC_INIT:
	case EVENT_FORK_LOCK:
	case EVENT_FORK_UNLOCK:
	case EVENT_FORK_UNLOCK_CHILD:
	case EVENT_KINDS:
		break;
	}
	return arena_printf(arena, "thread %d of pid %d %s (flag %d, list_lock %d)", event->tid, event->pid,
	                    libc_action(event), event->flag, event->lock_word);
}
