/* Which nodes are stuck, and which of those are causes. Both take time linear in the graph per round. */
#pragma once

#include "analyze/graph/graph.h"

/* Takes away whatever can move until nothing changes, at each level. */
void solve(struct arena *arena, const node_vec *nodes);
/* After solve(). The most certain come first, and no node is in two. */
root_vec roots_find(struct arena *arena, const node_vec *nodes);

/* Clears the entries of `stuck`, by node index, of all that can move. With `parts`, an edge between two
 * parts counts as able to move, and provisos do not count. */
void solve_within(const node_vec *nodes, enum level level, const size_t *parts, bool *stuck);
