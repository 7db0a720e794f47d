/* To stop a unit, systemd sends its processes the *stop signal*, waits for TimeoutStopSec=, and then kills
 * them. */
#pragma once

#include "analyze/graph/analysis.h"

struct stop_reaction {
	const char *phrase; /* follows the process's name: "ignores SIGTERM" */
	bool got_it;        /* the signal was sent to it */
	bool is_deaf;       /* it ignores or blocks the signal, so it does not know that it should stop */
};

/* The signal whose effect the unit is waiting for, or 0. */
int stop_signal_sent(const struct unit *unit, const struct job *job);
struct stop_reaction stop_signal_reaction(struct analysis *analysis, const struct unit *unit, int signal,
                                          const struct process *process);
/* Whether a process has answered the signal with a wait that ends before the kill, such as a delay for
 * draining. */
bool stop_is_under_way(struct analysis *analysis, const struct unit *unit, int signal,
                       const process_vec *family);
/* The first that is deaf, or else the first. */
const struct process *stop_signal_culprit(struct analysis *analysis, const struct unit *unit, int signal,
                                          const process_vec *family);
/* A sentence that says when the signal was sent, and when the kill comes. */
const char *stop_signal_outlook(struct analysis *analysis, const struct unit *unit, int signal);
