/* Who holds a pipe or a file lock. Only a search of every process's descriptors can say, which is dear; but
 * one holder that can move settles it. So parked processes are searched first, and all only if that leaves a
 * hang. */
#pragma once

#include "analyze/analysis.h"

struct holding {
	const struct process *process;
	const struct descriptor *descriptor;
};

typedef VEC(struct holding) holding_vec;

/* The known holders of what this node stands for. Marks it unsearched if there may be more. */
holding_vec holders_find(struct analysis *analysis, struct node *node);
/* After solve(): asks for the rest of the search, where the verdict depends on it. */
void holders_finish_search(struct analysis *analysis);
