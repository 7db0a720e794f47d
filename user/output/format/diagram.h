/* A chain as a graph, in which each chain node appears once. */
#pragma once

#include "model/answer.h"

struct diagram_node {
	const struct chain_node *shown;
	bool victim; /* it appears in no link of the cause */
	bool faint;  /* drawn in grey, as it only leads to the cause */
};

struct diagram_edge {
	size_t from;
	size_t to;
	const struct link *link;
	bool faint;
};

/* Nodes are in the order in which the chain first names them. */
struct diagram {
	VEC(struct diagram_node) nodes;
	VEC(struct diagram_edge) edges;
	bool is_path; /* each node waits for the next, and the last for none */
};

struct diagram diagram_of(struct arena *arena, const link_vec *chain);
struct diagram diagram_of_answer(struct arena *arena, const struct answer *answer);
