/* The outcome of one scan, audit or replay: all that an output needs. */
#pragma once

#include "model/coverage.h"
#include "model/finding.h"

/* Where and when it was seen. */
struct origin {
	const char *host;
	const char *boot_id;
	nsec_t now;
	nsec_t wall_offset; /* added to an instant, gives the wall clock's time */
};

struct verdict {
	struct arena arena;
	struct origin origin;
	finding_vec findings;
	gap_vec gaps;
	int processes; /* examined */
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
