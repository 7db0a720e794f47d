#include "audit/rules/digraph.h"

/* Tarjan's algorithm, with a stack of its own because a chain can hold every unit. */
struct visit {
	size_t time; /* 0 until the node is reached */
	size_t earliest;
	size_t edges_done;
	bool assigned;
};

struct digraph digraph_new(struct arena *arena, size_t size)
{
	return (struct digraph){arena, size, arena_array(arena, int_vec, size)};
}

void digraph_add(struct digraph *graph, size_t from, size_t to)
{
	vec_push(graph->arena, &graph->successors[from], (int)to);
}

const size_t *digraph_components(const struct digraph *graph)
{
	cleanup(arena_free) struct arena scratch = {};
	size_t *components = arena_array(graph->arena, size_t, graph->size), time = 0, found = 0;
	struct visit *visits = arena_array(&scratch, struct visit, graph->size);
	int_vec path = {}, unassigned = {};

	for (size_t start = 0; start < graph->size; start++) {
		if (!visits[start].time)
			vec_push(&scratch, &path, (int)start);
		while (path.count) {
			int node = path.items[path.count - 1];
			struct visit *visit = &visits[node];

			if (!visit->time) {
				visit->time = visit->earliest = ++time;
				vec_push(&scratch, &unassigned, node);
			}
			if (visit->edges_done < graph->successors[node].count) {
				int next = graph->successors[node].items[visit->edges_done];

				/* The edge is looked at again once the search comes back from it. */
				if (!visits[next].time) {
					vec_push(&scratch, &path, next);
					continue;
				}
				if (!visits[next].assigned)
					visit->earliest = MIN(visit->earliest, visits[next].earliest);
				visit->edges_done++;
				continue;
			}
			path.count--;
			if (visit->earliest != visit->time)
				continue;
			while (!visit->assigned) {
				int member = unassigned.items[--unassigned.count];

				visits[member].assigned = true;
				components[member] = found;
			}
			found++;
		}
	}
	return components;
}
