/* The checks of `doctor`: finds out what can and cannot be seen on this host by trying each thing. */
#pragma once

#include "model/coverage.h"
#include "model/settings.h"

/* One thing that was tried. It works unless `has_gap` is set. */
struct trial {
	const char *topic;
	const char *outcome;
	bool has_gap;
	struct gap gap; /* if it is not blind, it is only a limitation */
};

typedef VEC(struct trial) trial_vec;

/* Fails, and logs why, only if the scope or a --libc file does not exist. */
int doctor_try_all(const struct settings *settings, struct arena *arena, trial_vec *ret);
