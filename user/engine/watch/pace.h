/* Decides when to scan next: soon enough to report a hang within 2 s, and seldom enough to
 * cost 0.5% of a core. */
#pragma once

#include "model/snapshot.h"

enum {
	PACE_SAMPLES = 5
};

struct pace {
	nsec_t costs[PACE_SAMPLES]; /* the CPU time of the last scans */
	size_t scans;
};

void pace_record(struct pace *pace, nsec_t cost);
nsec_t pace_interval(const struct pace *pace, const struct snapshot *snapshot, size_t threads);
/* The pause before an urgent scan, one that a probe's event has called for. */
nsec_t pace_shortest_interval(const struct pace *pace);
