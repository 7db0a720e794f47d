/* Something that was traced as it happened. */
#pragma once

#include "model/stack.h"

enum event_kind {
	EVENT_MALLOC_INIT,
	EVENT_FORK_LOCK,
	EVENT_FORK_UNLOCK,
	EVENT_FORK_UNLOCK_CHILD,
	EVENT_JOB_INSTALLED,
	EVENT_JOB_RUNNING,
	EVENT_JOB_FINISHED,
	EVENT_JOB_NOOP, /* try-restart, or its like, of a unit that is not running */
	EVENT_UNIT_STATE,
	EVENT_MANAGER_RELOAD, /* daemon-reload or daemon-reexec */
	EVENT_KINDS
};

struct event {
	enum event_kind kind;
	nsec_t time;
	/* Who did it; for a job, who asked. 0 and NULL where that was not seen. */
	int pid;
	int tid;
	const char *program;

	nsec_t process_start;
	uint64_t execs; /* tells one program of a process from the next */
	int flag;       /* ptmalloc's initialisation flag */
	int lock_word;  /* list_lock, before the function ran */
	bool skipped;   /* the function returns early: for the flag, or else for its count of forks */
	bool inferred;  /* not traced, but read from a stack afterwards */
	bool explained; /* it led to a leak that has been reported */
	struct stack stack;

	int job;
	const char *unit;
	const char *job_type;    /* as ListJobs names it, or NULL */
	const char *outcome;     /* a job's result, or a unit's new ActiveState */
	const char *caller_unit; /* the unit of the process that asked */
};

typedef VEC(struct event) event_vec;

extern const char *const event_kind_names[EVENT_KINDS];

static inline bool event_is_from_libc(const struct event *event)
{
	return event->kind == EVENT_MALLOC_INIT || event->kind == EVENT_FORK_LOCK ||
	       event->kind == EVENT_FORK_UNLOCK || event->kind == EVENT_FORK_UNLOCK_CHILD;
}

static inline bool event_keeps_locks(const struct event *event)
{
	return (event->kind == EVENT_FORK_UNLOCK || event->kind == EVENT_FORK_UNLOCK_CHILD) &&
	       event->skipped && event->lock_word;
}

/* Where glibc counts nested forks, such an unlock is skipped, and leaves the count one short for good. */
static inline bool event_is_unpaired_unlock(const struct event *event)
{
	return event->kind == EVENT_FORK_UNLOCK && event->flag >= 1 && !event->lock_word;
}

static inline bool event_is_odd_unlock(const struct event *event)
{
	return event_keeps_locks(event) || event_is_unpaired_unlock(event);
}

struct event event_copy(struct arena *arena, const struct event *event);
/* One sentence. */
const char *event_describe(struct arena *arena, const struct event *event);
