/* Renders metrics in Prometheus's text format. */
#pragma once

#include "output/state/ledger.h"

/* The figures of the last scan. All are zero until the first. */
struct scan_figures {
	nsec_t wall; /* the scan's wall-clock time */
	nsec_t wall_offset;
	nsec_t oldest_job_age;
	int gaps[GAP_REASONS];
	int blind_gaps;
};

struct scan_figures metrics_figures(const struct origin *origin, const gap_vec *gaps, nsec_t oldest_job_age);
const char *metrics_render(struct arena *arena, const struct ledger *ledger, const struct scan_figures *scan,
                           int64_t events_lost);
