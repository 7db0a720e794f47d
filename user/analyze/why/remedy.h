/* The way out that fits the end of a trail. */
#pragma once

#include "analyze/explain/resource_advice.h"
#include "analyze/why/trail.h"

struct remedy remedy_of(struct inquiry *inquiry, const struct trail *trail);
/* Ends the processes, with the gentlest signal that they act on. No command if that would be PID 1 alone, or
 * a process that no signal can end. */
struct remedy remedy_kill(struct inquiry *inquiry, const struct process *process, const process_vec *others,
                          const char *effect);

/* kernel_remedy.c: for an end inside the kernel, and for a FUSE mount on the way to any end. */
struct remedy kernel_remedy_of_end(struct inquiry *inquiry, const struct trail *trail);
struct remedy kernel_remedy_amend(struct inquiry *inquiry, const struct trail *trail, struct remedy remedy);
