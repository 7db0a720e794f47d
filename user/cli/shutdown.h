/* hangsnoop.service runs through a shutdown, so that it can explain a slow one. These keep `watch` from
 * making it any slower. */
#pragma once

#include "engine/watch/watcher.h"

/* Most shutdowns are over by then, so they do not share the CPU and PID 1 with a scan. */
#define SHUTDOWN_HEAD_START (5 * SECOND)

/* Returns true once, when a shutdown has begun, and then removes all uprobes. Each keeps its file's mount
 * busy, and the last phase would wait for their removal. `settings` are those that the watcher was opened
 * with. */
bool shutdown_step_aside(struct watcher *watcher, struct settings *settings);

/* The *last phase* begins when PID 1 has stopped every unit and become systemd-shutdown. That sends SIGTERM
 * to all processes, journald included, and waits for them. Nothing is left to watch, so this ends the
 * process. */
void shutdown_exit_in_last_phase(void);
/* Starts a thread that calls the above on SIGTERM, which the event loop would see only after a scan. The
 * signal must be blocked, and it stays pending. */
void shutdown_watch_for_sigterm(void);
