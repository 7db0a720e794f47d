/* The way out of a mount, a device or a limit that holds threads up. None of these commands looks at the
 * mount, and none is a signal to a thread that could not take it. */
#pragma once

#include "analyze/graph/analysis.h"

/* Each member may be NULL. */
struct remedy {
	const char *command;
	const char *effect; /* of the command; without one, what a person can do instead */
	const char *fix;
};

struct remedy resource_advice(struct analysis *analysis, const struct resource *resource);
