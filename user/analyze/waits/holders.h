/* Who holds a pipe or a file lock, and whether that is everybody. It is, if the holders' descriptors add up
 * to the kernel's own count of references. Without BPF there is no such count, and it takes a search of every
 * process. */
#pragma once

#include "analyze/graph/analysis.h"

struct holding {
	const struct process *process;
	const struct descriptor *descriptor;
};

typedef VEC(struct holding) holding_vec;
typedef bool (*holding_filter)(const struct node *node, const struct holding *holding);

/* The known descriptors of what this node stands for, as far as they stand in its waiters' way. */
holding_vec holders_find(struct analysis *analysis, const struct node *node, holding_filter is_in_the_way);
/* Makes the node wait for any of them. Marks it unsearched if there may be more. */
void holders_add_edges(struct analysis *analysis, struct node *node, const holding_vec *holdings,
                       const char *why);
/* Whether the kernel's counts for its descriptors are known. Asks for them if they can be had. */
bool holders_are_counted(struct analysis *analysis, const struct process *process);
bool holders_can_be_counted(const struct analysis *analysis);
