/* The way out that fits the end of a trail. */
#pragma once

#include "analyze/why/trail.h"

/* Each member may be NULL. */
struct remedy {
	const char *command;
	const char *effect; /* of the command; without one, what a person can do instead */
	const char *fix;
};

struct remedy remedy_of(struct inquiry *inquiry, const struct trail *trail);
/* Ends the processes, with the gentlest signal that they act on. No command if that would be PID 1 alone. */
struct remedy remedy_kill(struct inquiry *inquiry, const struct process *process, const process_vec *others,
                          const char *effect);
