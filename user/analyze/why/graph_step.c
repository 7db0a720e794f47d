/* Locks in memory and systemd's jobs are followed along the edges of the wait graph, which knows their owners
 * and blockers. */
#include "analyze/graph/describe.h"
#include "analyze/why/step.h"

enum {
	MOST_HOPS = 32
};

/* Of a job's blockers, the one that runs holds up the others. */
static const struct edge *main_edge(const struct node *node)
{
	const struct edge *first = NULL;

	vec_foreach(edge, &node->edges) {
		if (!edge->is_weak && edge->to->job && edge->to->job->running)
			return edge;
		if (!first && !edge->is_weak)
			first = edge;
	}
	return first;
}

static void join_task(struct inquiry *inquiry, struct trail *trail, const struct node *from,
                      const struct edge *edge)
{
	const struct node *to = edge->to;
	const struct trail *next =
		to->thread ? trail_of_thread(inquiry, to->process, to->thread)
			   : trail_of_process(inquiry, to->process,
	                                      to->process == trail->process ? trail->thread : NULL);

	if (!next) {
		trail_end(inquiry, trail, CAUSE_NO_WAKER, WEIGHT_HELD,
		          "a lock that no other thread is left to release");
		return;
	}
	trail_join(inquiry, trail,
	           to->thread || from->type != NODE_LOCK ? edge->why
	                                                 : "names no owner, and may be held by %s",
	           next)
		->guessed = from->rule.guessed || (from->type == NODE_LOCK && !to->thread);
	if (from->type == NODE_LOCK)
		lock_step_finish(inquiry, trail, describe_node(inquiry->analysis, from).name, NULL);
}

bool graph_step(struct inquiry *inquiry, struct trail *trail, expander add_edges)
{
	struct node start = {NODE_THREAD, .process = trail->process, .thread = trail->thread};
	const struct node *known = analysis_find_thread_node(inquiry->analysis, trail->thread),
			  *node = &start;
	const struct edge *edge;

	/* The solver has already found the lock of a wait that has no timeout. */
	if (known && known->thread == trail->thread && known->edges.count &&
	    known->edges.items->to->type == NODE_LOCK)
		start = *known;
	else
		add_edges(inquiry->analysis, &start);
	analysis_expand(inquiry->analysis);
	for (int hops = 0; hops < MOST_HOPS && (edge = main_edge(node)); hops++, node = edge->to) {
		if (node_type_has(edge->to->type, IS_TASK)) {
			join_task(inquiry, trail, node, edge);
			return true;
		}
		trail_hop(inquiry, trail, edge->why, (struct spot){.node = edge->to})->guessed =
			node->rule.guessed;
	}
	if (node == &start)
		return false;
	if (node->type == NODE_LOCK && node->rule.dead_end)
		trail_end(inquiry, trail, CAUSE_CYCLE, WEIGHT_LOOP, "a lock whose owner is gone");
	else
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
		          node->type == NODE_LOCK
		                  ? "a lock whose holder was not found"
		                  : arena_printf(inquiry->arena, "%s, which waits for no process",
		                                 describe_node(inquiry->analysis, node).name));
	return true;
}
