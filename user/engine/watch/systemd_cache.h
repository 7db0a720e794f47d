/* Decides which of systemd's answers have gone stale, so that a quiet host asks PID 1 nothing. */
#pragma once

#include "model/snapshot.h"
#include "probe/systemd/systemd_trace.h"

struct upkeep {
	nsec_t all_read; /* 0 has all of it read anew */
	nsec_t jobs_read;
	nsec_t jobs_changed;
	uint64_t traced_digest; /* of the traced jobs at the last scan */
	bool jobs_are_cached;   /* in this scan */

	/* The units that were traced since the last scan. */
	struct arena arena;
	struct table changed;
	string_vec suspects;
};

void upkeep_note_event(struct upkeep *upkeep, const struct event *event);
/* After a scan's first look. The trace may be NULL. */
void upkeep_refresh(struct upkeep *upkeep, struct snapshot *snapshot, struct systemd_trace *trace);
/* Has the jobs, and their units, read anew. */
void upkeep_forget_jobs(struct upkeep *upkeep, struct snapshot *snapshot);
/* Gives the jobs that were read the times at which they were traced. */
void upkeep_date_jobs(struct snapshot *snapshot, struct systemd_trace *trace);
