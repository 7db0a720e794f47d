/* A fact that analysis wants and the snapshot lacks. */
#pragma once

#include "base/arena.h"

enum need_kind {
	/* Of a process. */
	NEED_IDENTITY,
	NEED_LIBC,
	NEED_STACK,
	NEED_SOURCES,
	NEED_LOCK,
	NEED_LOCK_NAME,
	NEED_FORK_LOCKS,
	NEED_SIGNALS,
	NEED_AWAITED,
	NEED_PEER,
	NEED_DESCRIPTORS,
	NEED_KNOWN_DESCRIPTORS,
	NEED_REFERENCE_COUNTS,
	NEED_STEADY_WAIT,
	NEED_BUS_CLIENT,
	/* Of a manager. */
	NEED_USER_MANAGER,
	NEED_JOBS,
	NEED_BLOCKERS,
	NEED_SURVEY,
	NEED_UNIT,
	NEED_ORDERING,
	NEED_KINDS
};

struct need {
	enum need_kind kind;
	int pid; /* of the process, or of the manager */
	int tid;
	uint64_t which; /* a lock's address, a job's id, an awaited descriptor's index, a uid */
	const char *unit;
	const char *other_unit;
};

typedef VEC(struct need) need_vec;

static inline bool need_is_of_manager(const struct need *need)
{
	return need->kind >= NEED_USER_MANAGER;
}
