/* solve() and roots_find() against their definitions, which are tried on every subset of a small graph. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyze/graph/solve.h"

enum {
	GRAPHS = 20000,
	MOST_NODES = 8,
	MOST_EDGES_OF_A_NODE = 3
};

typedef unsigned node_set;

struct sample {
	struct arena arena;
	struct node nodes[MOST_NODES];
	node_vec all;
	node_set everything;
	node_set needs[MOST_NODES];
	node_set weak_edges[MOST_NODES];
};

#define for_each_member(i, set)                                                             \
	for (unsigned i, rest_##i = (set); rest_##i && (i = __builtin_ctz(rest_##i), true); \
	     rest_##i &= rest_##i - 1)
#define for_each_subset(subset, set) for (node_set subset = (set); subset; subset = (subset - 1) & (set))

static unsigned below(unsigned short *random, unsigned bound)
{
	return nrand48(random) % bound;
}

static void make_sample(struct sample *sample, unsigned seed)
{
	unsigned short random[3] = {seed * 40503, seed, 7};
	unsigned count = 1 + below(random, MOST_NODES), rarity = 4 << below(random, 4);

	sample->everything = (1U << count) - 1;
	for_each_member(i, sample->everything) {
		struct node *node = *vec_push(&sample->arena, &sample->all, &sample->nodes[i]);

		node->rule.needs_all = !below(random, 3);
		node->rule.can_move = below(random, rarity) ? MOVE_NO_REASON : MOVE_RUNNING;
		node->rule.dead_end = !below(random, rarity);
		node->rule.guessed = !below(random, rarity);
		node->rule.is_loose = !below(random, rarity);
		node->rule.unsearched = !below(random, rarity);
		for (unsigned left = !below(random, rarity) ? 0 : 1 + below(random, MOST_EDGES_OF_A_NODE);
		     left; left--) {
			unsigned to = below(random, count);
			bool is_weak = !node->rule.needs_all && !below(random, 4);

			vec_push(&sample->arena, &node->edges,
			         (struct edge){&sample->nodes[to], .is_weak = is_weak});
			(is_weak ? sample->weak_edges : sample->needs)[i] |= 1U << to;
		}
	}
}

/* If the set stands still and all else moves, does this node stand still? */
static bool is_held(const struct sample *sample, unsigned i, node_set set, enum level level)
{
	const struct node *node = &sample->nodes[i];
	bool loose = node->rule.is_loose && level >= LEVEL_LOOSE;
	node_set needs = sample->needs[i];

	if (node->rule.unsearched && level < LEVEL_HOPEFUL)
		return false;
	if (node->rule.guessed && level == LEVEL_PROVEN)
		return false;
	if (node->rule.can_move && !loose)
		return false;
	if (node->rule.needs_all || loose)
		return node->rule.dead_end || needs & set;
	return (node->rule.dead_end || needs || (node->rule.unsearched && level == LEVEL_WORST)) &&
	       !(needs & ~set);
}

static bool holds_itself(const struct sample *sample, node_set set, enum level level, bool with_weak_edges)
{
	for_each_member(i, set)
		if (!is_held(sample, i, set, level) || (with_weak_edges && sample->weak_edges[i] & ~set))
			return false;
	return true;
}

static bool each_reaches_all(const struct sample *sample, node_set set)
{
	for_each_member(start, set) {
		node_set reached = 1U << start;

		for (int step = 0; step < MOST_NODES; step++)
			for_each_member(i, reached)
				reached |= sample->needs[i] & set;
		if (reached != set)
			return false;
	}
	return true;
}

/* A node is stuck if it is in any set that holds itself still. */
static node_set stuck_by_definition(const struct sample *sample, enum level level)
{
	node_set stuck = 0;

	for_each_subset(set, sample->everything)
		if (holds_itself(sample, set, level, level == LEVEL_PROVEN))
			stuck |= set;
	return stuck;
}

/* A root is a largest such set in which each node waits for every other, among the nodes of no surer root. */
static void roots_by_definition(const struct sample *sample, node_set *root_of, enum level *level_of)
{
	node_set taken = 0;

	for (enum level level = LEVEL_PROVEN; level <= LEVEL_LOOSE; level++) {
		node_set candidates = stuck_by_definition(sample, level) & ~taken;

		for_each_subset(set, candidates) {
			if (!holds_itself(sample, set, level, false) || !each_reaches_all(sample, set))
				continue;
			taken |= set;
			for_each_member(i, set) {
				root_of[i] |= set;
				level_of[i] = level;
			}
		}
	}
}

static void stuck_nodes_are_as_defined(unused void **state)
{
	size_t first_stuck_at[LEVELS] = {};

	for (unsigned seed = 0; seed < GRAPHS; seed++) {
		struct sample sample = {};
		node_set before = 0;

		make_sample(&sample, seed);
		solve(&sample.arena, &sample.all);
		for (enum level level = 0; level < LEVELS; level++) {
			node_set wanted = stuck_by_definition(&sample, level), found = 0;

			for_each_member(i, sample.everything)
				found |= (node_set)sample.nodes[i].solved.stuck[level] << i;
			if (found != wanted)
				fail_msg("seed %u, level %d: %#x are stuck, not %#x", seed, level, wanted,
				         found);
			first_stuck_at[level] += wanted != before;
			before = wanted;
		}
		arena_free(&sample.arena);
	}
	for (enum level level = 0; level < LEVELS; level++)
		assert_in_range(first_stuck_at[level], GRAPHS / 100, GRAPHS * 9 / 10);
}

static node_set members_of(const struct sample *sample, const struct root *root)
{
	node_set members = 0;

	for (size_t i = 0; root && i < root->nodes.count; i++)
		members |= 1U << (root->nodes.items[i] - sample->nodes);
	return members;
}

static void roots_are_as_defined(unused void **state)
{
	size_t with_several = 0;

	for (unsigned seed = 0; seed < GRAPHS; seed++) {
		struct sample sample = {};
		node_set root_of[MOST_NODES] = {};
		enum level level_of[MOST_NODES] = {};
		size_t unlisted = 0;
		root_vec roots;

		make_sample(&sample, seed);
		roots_by_definition(&sample, root_of, level_of);
		solve(&sample.arena, &sample.all);
		roots = roots_find(&sample.arena, &sample.all);
		for_each_member(i, sample.everything) {
			const struct root *root = sample.nodes[i].solved.root;

			if (members_of(&sample, root) != root_of[i] || (root && root->level != level_of[i]))
				fail_msg("seed %u: node %u is in root %#x of level %d", seed, i, root_of[i],
				         level_of[i]);
			unlisted += root != NULL;
		}
		vec_foreach(root, &roots) {
			assert_true(root == roots.items || root[-1]->level <= root[0]->level);
			unlisted -= (*root)->nodes.count;
		}
		assert_int_equal(unlisted, 0);
		with_several += roots.count > 1;
		arena_free(&sample.arena);
	}
	assert_true(with_several > GRAPHS / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stuck_nodes_are_as_defined),
		cmocka_unit_test(roots_are_as_defined),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
