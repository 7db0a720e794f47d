/* Reports gaps in coverage when they are new: those of a verdict, of our own outputs, and lost events. */
#pragma once

#include "output/sink/sinks.h"
#include "output/state/gap_ledger.h"

/* Set `sinks` and `unattended`, and leave the rest zero. */
struct gap_reports {
	struct sinks *sinks;
	bool unattended;
	nsec_t systemd_silent_since; /* 0 while every manager answers */
	struct gap_ledger gaps;
	int64_t lost_events; /* that have not been reported yet */
	nsec_t lost_events_reported_at;
};

/* Reports the gaps that are new. Returns the verdict's gaps together with those of our own outputs. */
gap_vec gap_reports_update(struct gap_reports *reports, const struct origin *origin,
                           const gap_vec *of_verdict, struct arena *arena);
/* Reports the count of lost events, unless the last such report is less than `interval` old. */
void gap_reports_flush_lost_events(struct gap_reports *reports, const struct origin *origin, nsec_t interval);
