#include "analyze/graph/solve.h"

static bool is_loose(const struct node *node, enum level level)
{
	return node->rule.is_loose && level >= LEVEL_LOOSE;
}

static bool moves_anyway(const struct node *node, enum level level)
{
	return (node->rule.can_move && !is_loose(node, level)) ||
	       (node->rule.guessed && level == LEVEL_PROVEN) ||
	       (node->rule.unsearched && level < LEVEL_HOPEFUL);
}

struct sweep {
	struct arena arena;
	enum level level;
	const size_t *parts;
	bool *stuck;
	size_t *holding; /* for each node, how many more of its edges must move before it does */
	node_vec *dependants;
	node_vec freed;
};

static void weigh(struct sweep *sweep, struct node *node)
{
	size_t held = 0, open = 0;

	vec_foreach(edge, &node->edges) {
		size_t to = edge->to->solved.index;

		if (edge->is_weak && (sweep->level != LEVEL_PROVEN || sweep->parts))
			continue;
		if (!sweep->stuck[to] ||
		    (sweep->parts && sweep->parts[to] != sweep->parts[node->solved.index])) {
			open++;
			continue;
		}
		held++;
		vec_push(&sweep->arena, &sweep->dependants[to], node);
	}
	if (moves_anyway(node, sweep->level))
		sweep->holding[node->solved.index] = 0;
	else if (node->rule.needs_all || is_loose(node, sweep->level))
		sweep->holding[node->solved.index] = held + node->rule.dead_end;
	else
		sweep->holding[node->solved.index] =
			!open && (held || node->rule.dead_end ||
		                  (node->rule.unsearched && sweep->level == LEVEL_WORST));
	if (!sweep->holding[node->solved.index])
		vec_push(&sweep->arena, &sweep->freed, node);
}

void solve_within(const node_vec *nodes, enum level level, const size_t *parts, bool *stuck)
{
	struct sweep sweep = {.level = level, .parts = parts, .stuck = stuck};

	sweep.holding = arena_array(&sweep.arena, size_t, nodes->count);
	sweep.dependants = arena_array(&sweep.arena, node_vec, nodes->count);
	vec_foreach(node, nodes)
		if (stuck[(*node)->solved.index])
			weigh(&sweep, *node);
	while (sweep.freed.count) {
		size_t index = sweep.freed.items[--sweep.freed.count]->solved.index;

		stuck[index] = false;
		vec_foreach(dependant, &sweep.dependants[index]) {
			size_t *holding = &sweep.holding[(*dependant)->solved.index];

			if (*holding && !--*holding)
				vec_push(&sweep.arena, &sweep.freed, *dependant);
		}
	}
	arena_free(&sweep.arena);
}

void solve(struct arena *arena, const node_vec *nodes)
{
	bool *stuck = arena_array(arena, bool, nodes->count);

	for (size_t i = 0; i < nodes->count; i++) {
		nodes->items[i]->solved.index = i;
		nodes->items[i]->solved.waiters.count = 0;
	}
	vec_foreach(node, nodes)
		vec_foreach(edge, &(*node)->edges)
			if (!edge->is_weak)
				vec_push(arena, &edge->to->solved.waiters, *node);
	/* A node that can move at one level can move at all lower levels, so each level starts from the
	 * result of the one above. */
	memset(stuck, true, nodes->count);
	for (int level = LEVELS - 1; level >= 0; level--) {
		solve_within(nodes, level, NULL, stuck);
		vec_foreach(node, nodes)
			(*node)->solved.stuck[level] = stuck[(*node)->solved.index];
	}
}
