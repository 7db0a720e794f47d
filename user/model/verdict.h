/* A *verdict* is the outcome of one scan, audit or replay. It holds everything that output code needs. */
#pragma once

#include "model/answer.h"
#include "model/coverage.h"

/* Where and when the scan was made. */
struct origin {
	const char *host;
	const char *boot_id;
	nsec_t now;
	nsec_t wall_offset; /* add this to a monotonic time to get wall-clock time */
};

struct verdict {
	struct arena arena;
	struct origin origin;
	finding_vec findings;
	bool is_of_core;    /* the process was read from a core file */
	bool asked;         /* a person asked why, so the answers are to be printed */
	answer_vec answers; /* the one that best explains the hang first, and idle ones last */
	int unjudged;       /* blocked threads in scope that are in no finding */
	gap_vec gaps;
	VEC(uint64_t) stalled_mounts; /* the device numbers of filesystems on which a write would block */
	int processes;                /* examined */
	int threads;
	int jobs;
	int units;
	nsec_t oldest_job_age;
};

static inline void verdict_free(struct verdict *verdict)
{
	arena_free(&verdict->arena);
	*verdict = (struct verdict){};
}
