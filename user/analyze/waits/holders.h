/* A *holder* is a process that has a pipe or a socket open, or holds a file lock. This finds the holders and
 * decides whether all are known. They are if their descriptors add up to the kernel's reference count.
 * Without BPF there is no such count, so every process has to be searched. */
#pragma once

#include "analyze/graph/analysis.h"

struct holding {
	const struct process *process;
	const struct descriptor *descriptor;
};

typedef VEC(struct holding) holding_vec;
typedef bool (*holding_filter)(const struct node *node, const struct holding *holding);

/* That of the node's pipe or file, or of its socket's far end. */
uint64_t holders_sought_inode(const struct node *node);
/* The known descriptors of that inode that pass the filter, which picks those that its
 * waiters depend on. */
holding_vec holders_find(struct analysis *analysis, const struct node *node, holding_filter is_in_the_way);
/* Makes the node wait for any one of the holders. Marks it unsearched if there may be more. */
void holders_add_edges(struct analysis *analysis, struct node *node, const holding_vec *holdings,
                       const char *why);
/* Whether the kernel's reference counts for the process's descriptors are known. Asks for them if
 * they are available. */
bool holders_are_counted(struct analysis *analysis, const struct process *process);
