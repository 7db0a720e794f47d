/* Scans again and again, with probes attached, and tells a reporter. */
#pragma once

#include "engine/watch/pace.h"
#include "engine/watch/probing.h"
#include "engine/watch/systemd_cache.h"
#include "output/reporter.h"

struct watcher {
	struct scanner scanner;
	struct reporter *reporter;
	struct event_queue *queue;
	struct probing probing;
	struct systemd_trace *trace; /* NULL if systemd is not in scope */
	struct systemd_cache systemd_cache;
	struct pace pace;
	nsec_t next_trim;
	struct memory {
		struct arena arena;
		struct table found;        /* from the last verdict's ids to their certainty, plus 1 */
		struct table absent_since; /* by id */
	} memory;
	bool scan_is_begun;
	bool is_urgent;
};

/* Begins what another thread can do meanwhile. The caller blocks signals. */
void watcher_prepare(struct watcher *watcher, const struct settings *settings, struct reporter *reporter);
/* Returns with the probes attached, having told the reporter so. Says why on failure. `command_libc` may be
 * NULL. */
int watcher_open(struct watcher *watcher, const struct settings *settings, const char *command_libc);
void watcher_close(struct watcher *watcher);

/* Returns whether an event calls for a scan soon. */
bool watcher_read_events(struct watcher *watcher);
/* Returns the pause until the next. The last one does not leave young waits for later. */
nsec_t watcher_scan(struct watcher *watcher, bool last);
