/* Builds the chain of a hang that is no cycle from the trails of its waiters. */
#pragma once

#include "analyze/why/trail_chain.h"

/* Adds the origin's way to the cause, and then the other waiters as victims. */
void waiters_add_to_chain(struct chain_builder *chain, const struct trail *origin, const trail_vec *waiters);

/* To describe a thread takes several reads of its process, and one mount can have thousands of victims. The
 * kernel has already told which of them are the same program, in the same cgroup and at the same place. NULL
 * for any other thread. */
const char *waiters_kernel_likeness(struct analysis *analysis, const struct trail *trail);
