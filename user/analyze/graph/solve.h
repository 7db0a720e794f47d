/* The solver: finds which nodes are stuck, and which of those are roots (see graph.h). Each pass takes time
 * linear in the size of the graph. */
#pragma once

#include "analyze/graph/graph.h"

/* At each level, removes the nodes that can move until nothing changes. What remains is stuck. */
void solve(struct arena *arena, const node_vec *nodes);
/* Call after solve(). The most certain roots come first, and no node is in two roots. */
root_vec roots_find(struct arena *arena, const node_vec *nodes);
/* The roots at one level, for a trial: no node is marked as being in one. Call after solve(), and before
 * roots_find(). */
root_vec roots_at_level(struct arena *arena, const node_vec *nodes, enum level level);

/* Clears `stuck`, which is indexed by node, for each node that can move. `parts`, if not NULL, gives each
 * node's component: an edge between two components then counts as able to move, and weak
 * edges are ignored. */
void solve_within(const node_vec *nodes, enum level level, const size_t *parts, bool *stuck);
