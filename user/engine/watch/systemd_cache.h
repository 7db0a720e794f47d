/* Decides which of systemd's answers have gone stale, so that a quiet host asks PID 1 nothing. */
#pragma once

#include "model/snapshot.h"
#include "probe/systemd/systemd_trace.h"

struct systemd_cache {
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

void systemd_cache_note_event(struct systemd_cache *cache, const struct event *event);
/* After a scan's first look. The trace may be NULL. */
void systemd_cache_refresh(struct systemd_cache *cache, struct snapshot *snapshot,
                           struct systemd_trace *trace);
/* Has the jobs, and their units, read anew. */
void systemd_cache_forget_jobs(struct systemd_cache *cache, struct snapshot *snapshot);
/* Gives the jobs that were read the times at which they were traced. */
void systemd_cache_date_jobs(struct snapshot *snapshot, struct systemd_trace *trace);
