/* What could not be seen. */
#pragma once

#include "base/arena.h"

enum gap_reason {
	GAP_PRIVILEGES,
	GAP_BPF,
	GAP_PID_NAMESPACE,
	GAP_LIBC,
	GAP_PROCESS,
	GAP_SYSTEMD,
	GAP_SYSTEMD_PROBES,
	GAP_EVENTS_LOST,
	GAP_LIMIT,
	GAP_TIMEOUT,
	GAP_NOT_EXAMINED,
	GAP_OUTPUT_LOST,
	GAP_REASONS
};

struct gap {
	enum gap_reason reason;
	const char *subject; /* what: a path, "pid 7", "systemd" */
	const char *detail;  /* the cause, and what is missed because of it */
	const char *remedy;  /* or NULL */
	int pid;
	int64_t count; /* of lost events or records */
	bool blind;    /* a hang could hide here; otherwise only detail is missing */
};

typedef VEC(struct gap) gap_vec;

extern const char *const gap_reason_names[GAP_REASONS];

/* Copies the gap, unless one with its reason and subject is there. Past a hundred of a reason, the rest
 * are counted in one. */
void gap_add(struct arena *arena, gap_vec *gaps, struct gap gap);
/* What to do about a read that failed with this errno. */
const char *gap_remedy(int error);
bool gaps_are_blind(const gap_vec *gaps);
