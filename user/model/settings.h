/* The user's settings for a scan. The *scope* is the set of processes and units to examine; by default it is
 * the whole host. */
#pragma once

#include "base/arena.h"

enum probe_mode {
	PROBES_ALL,
	PROBES_AUTO,
	PROBES_OFF
};

struct settings {
	int_vec pids;       /* with their descendants */
	string_vec units;   /* full names */
	bool own_children;  /* the scope is the command that we started, with its descendants */
	int command;        /* its pid, if it was forked before the first look; else 0 */
	int_vec strangers;  /* children that we had before that command */
	bool needs_no_root; /* what is outside the scope may well be unreadable */
	string_vec libcs;
	enum probe_mode probes;
	bool all_events;
	nsec_t min_age;
	nsec_t timeout;
	nsec_t observe; /* how long `why` may watch threads that run or poll */
};

static inline bool settings_are_scoped(const struct settings *settings)
{
	return settings->pids.count || settings->units.count || settings->own_children;
}
