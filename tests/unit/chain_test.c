/* A chain can end at any node, and needs no finding. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyze/explain/chain.h"
#include "analyze/graph/solve.h"

static void expand_end(struct analysis *analysis, struct node *node)
{
	if (node->rule.dead_end)
		analysis_make_cause(analysis, node, KIND_DEAD_OWNER);
}

static void expand_start(struct analysis *analysis, struct node *node)
{
	analysis_edge(analysis, node, analysis->nodes.items[0], "waits for %s");
}

/* Neither node has a process. */
static void assert_ends(struct node_rule rule, enum chain_end end, enum move_reason reason)
{
	struct conclusion conclusion;
	struct analysis analysis = analysis_begin(&(struct snapshot){}, &conclusion);
	const struct node *last =
		analysis_node(&analysis, (uint64_t[3]){1},
	                      &(struct node){NODE_SCRIPT, .name = "b", .rule = rule}, expand_end);
	const struct node *first = analysis_node(&analysis, (uint64_t[3]){2},
	                                         &(struct node){NODE_SCRIPT, .name = "a"}, expand_start);
	struct chain_builder chain = {.analysis = &analysis};
	struct chain_walk walk;

	analysis_expand(&analysis);
	solve(analysis.arena, &analysis.nodes);
	walk = chain_follow(&chain, first);
	assert_true(walk.last == last && walk.end == end && walk.reason == reason);
	assert_true(chain.links.count == 1 && !chain.pids.count && !conclusion.verdict.findings.count);
	assert_string_equal(chain.links.items->why, "waits for b");
	verdict_free(&conclusion.verdict);
}

static void a_chain_ends_at_a_node_that_is_no_process(unused void **state)
{
	assert_ends((struct node_rule){.dead_end = true}, CHAIN_ENDS_AT_DEAD_END, MOVE_NO_REASON);
	assert_ends((struct node_rule){.can_move = MOVE_UNSEEN_HOLDER}, CHAIN_ENDS_AT_MOVER,
	            MOVE_UNSEEN_HOLDER);
	assert_ends((struct node_rule){}, CHAIN_ENDS_AT_MOVER, MOVE_NO_WAKER_FOUND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_ends_at_a_node_that_is_no_process),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
