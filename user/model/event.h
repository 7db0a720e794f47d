/* An *event* is something that a probe on libc or on systemd recorded as it happened. Events make up a
 * finding's timeline. */
#pragma once

#include "model/stack.h"

enum event_kind {
	EVENT_MALLOC_INIT,
	EVENT_FORK_LOCK,
	EVENT_FORK_UNLOCK,
	EVENT_FORK_UNLOCK_CHILD,
	EVENT_PROCESS_EXIT, /* traced only after an unpaired unlock */
	EVENT_JOB_INSTALLED,
	EVENT_JOB_RUNNING,
	EVENT_JOB_FINISHED,
	EVENT_JOB_NOOP, /* try-restart or similar, on a unit that is not running */
	EVENT_UNIT_STATE,
	EVENT_MANAGER_RELOAD, /* daemon-reload or daemon-reexec */
	EVENT_KINDS
};

struct event {
	enum event_kind kind;
	nsec_t time;
	/* The thread that caused the event; for a job, the caller that requested it. 0 and
	 * NULL if unknown. */
	int pid;
	int tid;
	const char *program;

	nsec_t process_start;
	uint64_t execs; /* changes at each exec, to distinguish the programs that one process runs */
	int flag;       /* ptmalloc's initialisation flag */
	int lock_word;  /* list_lock, before the function ran */
	bool skipped;   /* the function returned early, because of `flag` or glibc's nested-fork count */
	bool inferred;  /* not traced, but read from a stack afterwards */
	bool explained; /* it led to a leak that has been reported */
	struct stack stack;
	int signal; /* that killed the process; if 0, it exited with `exit_status` */
	int exit_status;

	int job;
	const char *unit;
	const char *job_type;    /* as ListJobs names it, or NULL */
	const char *outcome;     /* a job's result, or a unit's new ActiveState */
	const char *caller_unit; /* the unit of the process that asked */
};

typedef VEC(struct event) event_vec;

extern const char *const event_kind_names[EVENT_KINDS];

static inline bool event_is_in_libc(const struct event *event)
{
	return event->kind == EVENT_MALLOC_INIT || event->kind == EVENT_FORK_LOCK ||
	       event->kind == EVENT_FORK_UNLOCK || event->kind == EVENT_FORK_UNLOCK_CHILD;
}

/* Whether the event belongs to the history of one process, and not to systemd's. */
static inline bool event_is_of_process(const struct event *event)
{
	return event_is_in_libc(event) || event->kind == EVENT_PROCESS_EXIT;
}

static inline bool event_keeps_locks(const struct event *event)
{
	return (event->kind == EVENT_FORK_UNLOCK || event->kind == EVENT_FORK_UNLOCK_CHILD) &&
	       event->skipped && event->lock_word;
}

/* An unlock after a fork that had not taken the locks. In glibc versions that count nested forks, the unlock
 * is skipped and the count stays one too low from then on. */
static inline bool event_is_unpaired_unlock(const struct event *event)
{
	return event->kind == EVENT_FORK_UNLOCK && event->flag >= 1 && !event->lock_word;
}

static inline bool event_is_odd_unlock(const struct event *event)
{
	return event_keeps_locks(event) || event_is_unpaired_unlock(event);
}

struct event event_copy(struct arena *arena, const struct event *event);
/* Describes the event in one sentence. */
const char *event_describe(struct arena *arena, const struct event *event);
/* For an EVENT_PROCESS_EXIT: "was killed by SIGSEGV" or "exited with status 0". */
const char *event_describe_exit(struct arena *arena, const struct event *event);
