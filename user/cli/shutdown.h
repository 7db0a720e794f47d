/* hangsnoop.service runs through a shutdown, so that it can explain a slow one. These keep `watch` from
 * making it any slower. */
#pragma once

#include "engine/watch/watcher.h"

/* Once a shutdown has begun, turns the probes on libc off: each keeps its file's mount busy. `settings` are
 * those that the watcher was opened with. */
void shutdown_release_mounts(struct watcher *watcher, struct settings *settings);

/* The *last phase* begins when PID 1 has stopped every unit and become systemd-shutdown. That sends SIGTERM
 * to all processes, journald included, and waits for them. Nothing is left to watch, so this ends the
 * process. */
void shutdown_exit_in_last_phase(void);
/* Starts a thread that calls the above on SIGTERM, which the event loop would see only after a scan. The
 * signal must be blocked, and it stays pending. */
void shutdown_watch_for_sigterm(void);
