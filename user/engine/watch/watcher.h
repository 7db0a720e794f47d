/* The core of `watch` and `run`: scans repeatedly, with probes attached, and passes each verdict on. */
#pragma once

#include "engine/watch/pace.h"
#include "engine/watch/probing.h"
#include "engine/watch/systemd_cache.h"
#include "output/reporter.h"

struct watcher {
	struct scanner scanner;
	struct reporter *reporter; /* NULL to report nothing, and call `judge` with each verdict instead */
	void (*judge)(void *context, const struct snapshot *snapshot, const struct verdict *verdict);
	void *judge_context;
	nsec_t finish_by; /* when a scan is cut short at the latest */
	struct event_queue *queue;
	struct probing probing;
	struct systemd_trace *trace; /* NULL if systemd is not in scope */
	struct systemd_cache systemd_cache;
	struct pace pace;
	nsec_t next_trim;
	struct last_verdict {
		struct arena arena;
		struct table found;        /* from the last verdict's ids to their certainty, plus 1 */
		struct table absent_since; /* from a finding's id to when it first went missing */
	} last_verdict;
	bool scan_is_begun;
	bool is_urgent;
};

/* Starts the set-up that can run in the background. The caller must have blocked signals, since
 * this starts threads. */
void watcher_prepare(struct watcher *watcher, const struct settings *settings, struct reporter *reporter);
/* Returns once the probes are attached and the `ready` record is sent. Logs why on failure.
 * `command_libc` may be NULL. */
int watcher_open(struct watcher *watcher, const struct settings *settings, const char *command_libc);
void watcher_close(struct watcher *watcher);

/* Returns whether an event calls for a scan soon. */
bool watcher_read_events(struct watcher *watcher);
/* Runs one scan, and returns the pause until the next. With `last`, young waits are examined too, and
 * not left for later. */
nsec_t watcher_scan(struct watcher *watcher, bool last);
/* Begins a scan that leaves nothing for later, and that the caller concludes. */
void watcher_begin_examination(struct watcher *watcher);
