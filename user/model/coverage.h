/* Coverage. A *gap* is something that a scan could not examine, with the reason and a remedy. A gap is
 * *blind* if a hang could be hidden in it. */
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
	const char *subject; /* what was not examined: a path, "pid 7", "systemd" */
	const char *detail;  /* the cause, and what is missed because of it */
	const char *remedy;  /* or NULL */
	int pid;
	int64_t count; /* of lost events or records */
	bool blind;    /* a hang could hide here; otherwise only detail is missing */
	/* By which a person who has read a script can accept a gap of `audit` in it; 0 for any other gap. */
	uint64_t fingerprint; /* never saved */
	bool accepted;        /* never saved */
};

typedef VEC(struct gap) gap_vec;

extern const char *const gap_reason_names[GAP_REASONS];

const char *gap_fingerprint(struct arena *arena, const struct gap *gap);
/* Adds a copy of the gap, unless the list has one with the same reason and subject, which is then blind if
 * either is. After 100 gaps with one reason, the rest are only counted, in a single extra gap. */
void gap_add(struct arena *arena, gap_vec *gaps, struct gap gap);
/* What to do about a read that failed with this errno. */
const char *gap_remedy(int error);
bool gaps_are_blind(const gap_vec *gaps);
