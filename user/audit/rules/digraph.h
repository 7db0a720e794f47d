/* A directed graph over numbered nodes, and its strongly connected components. */
#pragma once

#include "base/arena.h"

struct digraph {
	struct arena *arena;
	size_t size;
	int_vec *successors;
};

struct digraph digraph_new(struct arena *arena, size_t size);
void digraph_add(struct digraph *graph, size_t from, size_t to);
/* Returns each node's component, a number below the graph's size. Two nodes share one if each can reach the
 * other, and no edge leads to a higher number. */
const size_t *digraph_components(const struct digraph *graph);
