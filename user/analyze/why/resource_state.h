/* Finds what holds a request up in a stack of resources, such as a filesystem on a loop device. */
#pragma once

#include "analyze/graph/analysis.h"

/* In order of how much each explains. */
enum resource_state {
	STATE_OF_NO_REQUEST, /* it has nothing to do, so the wait is for something else */
	STATE_NOT_WATCHED,   /* not for long enough to tell */
	STATE_AT_WORK,
	STATE_SERVED, /* it is a FUSE mount, and so up to its server */
	STATE_SILENT, /* it completes or answers nothing; or it is a limit that lets nothing through */
	STATE_HALTED  /* frozen, or suspended */
};

enum {
	DEEPEST_STACK = 12
};

struct resource_path {
	enum resource_state state; /* of the last step */
	const struct resource *steps[DEEPEST_STACK];
	size_t count;
	nsec_t last_moved; /* if it is silent, when it was last seen at work; or 0 */
};

struct resource_user {
	const char *cgroup; /* or NULL */
	bool is_frozen_out; /* it waits at a freeze; others can still read a frozen filesystem */
	bool is_kernel_thread;
};

/* The path from this resource down to the one that explains most. */
struct resource_path resource_state_of(const struct analysis *analysis, int number,
                                       struct resource_user user);
/* STATE_NOT_WATCHED, STATE_AT_WORK or STATE_SILENT. What cannot be measured counts as silent. */
enum resource_state progress_state(const struct analysis *analysis, const struct progress *progress);
/* "/srv", "/dev/mapper/data" or "the I/O limit of cgroup /a" */
const char *resource_name(struct arena *arena, const struct resource *resource);
