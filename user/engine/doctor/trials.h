/* What can and cannot be seen on this host, found by trying. */
#pragma once

#include "model/coverage.h"
#include "model/settings.h"

/* One thing that was tried. Without a gap, it works. */
struct trial {
	const char *topic;
	const char *outcome;
	bool has_gap;
	struct gap gap; /* if it is not blind, this is a limit to know of */
};

typedef VEC(struct trial) trial_vec;

/* Fails only for a scope or a --libc that does not exist, and says so. */
int doctor_try_all(const struct settings *settings, struct arena *arena, trial_vec *ret);
