/* Keeps systemd's answers from one scan to the next and decides which have gone stale, so that on a quiet
 * host PID 1 is not queried at all. */
#pragma once

#include "model/snapshot.h"
#include "probe/systemd/systemd_trace.h"

struct systemd_cache {
	nsec_t all_read; /* when everything was last read afresh; 0 forces that */
	nsec_t jobs_read;
	nsec_t jobs_changed;
	nsec_t job_queued;      /* when the trace last saw one */
	uint64_t traced_digest; /* of the traced jobs at the last scan */
	bool jobs_are_cached;   /* this scan uses jobs that an earlier scan read */

	/* The units that have had events since the last scan. */
	struct arena arena;
	struct table changed;
	string_vec suspects;
};

void systemd_cache_note_event(struct systemd_cache *cache, const struct event *event);
/* Drops the stale answers. Call it after a scan's first look. The trace may be NULL. */
void systemd_cache_refresh(struct systemd_cache *cache, struct snapshot *snapshot,
                           struct systemd_trace *trace);
/* Forgets the jobs and their units, so that they are read again. */
void systemd_cache_forget_jobs(struct systemd_cache *cache, struct snapshot *snapshot);
/* Sets the `installed` time of each job in the snapshot from the trace. */
void systemd_cache_date_jobs(struct snapshot *snapshot, struct systemd_trace *trace);
