/* Advice on how to keep a service from staying down after it hits its start limit. A *healer* is a unit or a
 * program that periodically tries to restart the service. */
#pragma once

#include "base/arena.h"

struct start_limit_case {
	const char *unit;
	const char *healer;    /* who calls try-restart on it, or NULL */
	nsec_t healer_period;  /* 0 if unknown */
	nsec_t limit_interval; /* StartLimitIntervalSec= */
	int limit_burst;       /* StartLimitBurst= */
	nsec_t restart_delay;  /* RestartSec= */
	bool restarts_itself;  /* Restart= is not "no" */
	bool old_spelling;     /* for systemd before 230 */
};

/* The `fix` of a `unit-abandoned` finding. */
const char *start_limit_advice(struct arena *arena, const struct start_limit_case *c);
