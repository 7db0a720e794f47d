#include "analyze/graph/solve.h"

/* Tarjan's strongly connected components, without recursion: a chain can be as long as a host has threads. */
struct search {
	struct arena arena;
	const bool *included;
	size_t *parts; /* 0 until the node's component is known */
	size_t *order;
	size_t *lowest;
	size_t *next_edge;
	size_t visited;
	node_vec path;
	node_vec open;
};

static void enter(struct search *search, struct node *node)
{
	search->order[node->solved.index] = search->lowest[node->solved.index] = ++search->visited;
	vec_push(&search->arena, &search->path, node);
	vec_push(&search->arena, &search->open, node);
}

static void leave(struct search *search, size_t index)
{
	search->path.count--;
	if (search->path.count) {
		size_t *caller = &search->lowest[search->path.items[search->path.count - 1]->solved.index];

		*caller = MIN(*caller, search->lowest[index]);
	}
	while (search->lowest[index] == search->order[index] && !search->parts[index])
		search->parts[search->open.items[--search->open.count]->solved.index] = index + 1;
}

static void search_from(struct search *search, struct node *start)
{
	enter(search, start);
	while (search->path.count) {
		const struct node *node = search->path.items[search->path.count - 1];
		size_t index = node->solved.index, to;
		const struct edge *edge;

		if (search->next_edge[index] == node->edges.count) {
			leave(search, index);
			continue;
		}
		edge = &node->edges.items[search->next_edge[index]++];
		to = edge->to->solved.index;
		if (edge->is_weak || !search->included[to])
			continue;
		if (!search->order[to])
			enter(search, edge->to);
		else if (!search->parts[to])
			search->lowest[index] = MIN(search->lowest[index], search->order[to]);
	}
}

static void find_parts(const node_vec *nodes, const bool *included, size_t *parts)
{
	struct search search = {.included = included,
	                        .parts = memset(parts, 0, nodes->count * sizeof(*parts))};

	search.order = arena_array(&search.arena, size_t, nodes->count);
	search.lowest = arena_array(&search.arena, size_t, nodes->count);
	search.next_edge = arena_array(&search.arena, size_t, nodes->count);
	vec_foreach(node, nodes)
		if (included[(*node)->solved.index] && !search.order[(*node)->solved.index])
			search_from(&search, *node);
	arena_free(&search.arena);
}

static void add_roots(struct arena *arena, const node_vec *nodes, enum level level, root_vec *roots)
{
	cleanup(arena_free) struct arena scratch = {};
	bool *stuck = arena_array(&scratch, bool, nodes->count),
	     *before = arena_array(&scratch, bool, nodes->count);
	size_t *parts = arena_array(&scratch, size_t, nodes->count);
	struct root **by_part = arena_array(&scratch, struct root *, nodes->count + 1);

	vec_foreach(node, nodes)
		stuck[(*node)->solved.index] = (*node)->solved.stuck[level] && !(*node)->solved.root;
	/* Solving a component in isolation frees some of its nodes, and the rest may then split into smaller
	 * components. Repeat until nothing changes. */
	while (memcmp(before, stuck, nodes->count) != 0) {
		memcpy(before, stuck, nodes->count);
		find_parts(nodes, stuck, parts);
		solve_within(nodes, level, parts, stuck);
	}
	vec_foreach(node, nodes) {
		struct root **root = &by_part[parts[(*node)->solved.index]];

		if (!stuck[(*node)->solved.index])
			continue;
		if (!*root) {
			*root = *vec_push(arena, roots, arena_new(arena, struct root));
			(*root)->level = level;
		}
		(*node)->solved.root = *root;
		vec_push(arena, &(*root)->nodes, *node);
	}
}

root_vec roots_find(struct arena *arena, const node_vec *nodes)
{
	root_vec roots = {};

	for (enum level level = LEVEL_PROVEN; level <= LEVEL_LOOSE; level++)
		add_roots(arena, nodes, level, &roots);
	return roots;
}

root_vec roots_at_level(struct arena *arena, const node_vec *nodes, enum level level)
{
	root_vec roots = {};

	add_roots(arena, nodes, level, &roots);
	vec_foreach(node, nodes)
		(*node)->solved.root = NULL;
	return roots;
}
