/* Builds the chain of a finding: the cause in the order of its waits, and then the victims. Similar victims
 * are grouped into one link. */
#include "analyze/explain/finding_builder.h"
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/bystanders.h"
#include "analyze/waits/waits.h"

enum {
	/* Listing every edge would take quadratic time where all nodes wait for each other, or many victims
	 * wait for many causes. */
	MOST_SIDE_EDGES = 3000,
	MOST_REPEATED_VICTIMS = 10000,
	NEAREST_VICTIMS = 16
};

static void find_shortest_cycle(struct arena *arena, struct finding_builder *builder)
{
	struct table came_from = {};
	node_vec queue = {};

	/* Search backwards along the edges, so that `came_from` gives the path in the order of its waits. */
	vec_push(arena, &queue, builder->lead);
	for (size_t i = 0; i < queue.count && !table_get_number(&came_from, builder->lead->solved.index); i++)
		vec_foreach(waiter, &queue.items[i]->solved.waiters)
			if ((*waiter)->solved.root == builder->lead->solved.root &&
			    !table_get_number(&came_from, (*waiter)->solved.index)) {
				table_set_number(arena, &came_from, (*waiter)->solved.index, queue.items[i]);
				vec_push(arena, &queue, *waiter);
			}
	for (struct node *node = builder->lead; node && (node != builder->lead || !builder->core.count);
	     node = table_get_number(&came_from, node->solved.index))
		vec_push(arena, &builder->core, node);
}

void finding_find_core(struct analysis *analysis, struct finding_builder *builder)
{
	if (!builder->lead->rule.dead_end) {
		find_shortest_cycle(analysis->arena, builder);
		return;
	}
	vec_push(analysis->arena, &builder->core, builder->lead);
	vec_foreach(waiter, &builder->lead->solved.waiters)
		if (!builder->lead->job)
			vec_push(analysis->arena, &builder->core, *waiter);
}

/* The victim of a proven hang may also be freed by something that is only suspected to be stuck. */
static bool has_unproven_way_out(const struct finding_builder *builder, const struct node *victim,
                                 const struct edge *shown)
{
	if (builder->lead->solved.root->level != LEVEL_PROVEN || victim->rule.needs_all ||
	    victim->solved.stuck[LEVEL_PROVEN])
		return false;
	vec_foreach(edge, &victim->edges)
		if (edge != shown && !edge->is_weak && !edge->to->solved.stuck[LEVEL_PROVEN])
			return true;
	return false;
}

static const struct edge *edge_between(const struct node *from, const struct node *to)
{
	const struct edge *edge = from->edges.items;

	while (edge->to != to || edge->is_weak)
		edge++;
	return edge;
}

struct cycle_builder {
	struct chain_builder *chain;
	const struct root *root;
	/* A process is shown only as its thread. In a cycle of jobs it stays, as that is what a job waits
	 * for. */
	bool skips_processes;
	struct table passed;
};

static const struct edge *first_edge_within(const struct node *node, const struct root *root)
{
	const struct edge *edge = node->edges.items;

	while (edge->is_weak || edge->to->solved.root != root)
		edge++;
	return edge;
}

/* Adds the edge's link, and returns the node that it leads to. `beyond` is the thread to show for a
 * process, or NULL for any. */
static const struct node *add_step(struct cycle_builder *cycle, const struct node *from,
                                   const struct edge *edge, const struct node *beyond, unsigned flags)
{
	struct analysis *analysis = cycle->chain->analysis;
	const struct thread *holder;
	const struct node *likely;

	table_set_number(analysis->arena, &cycle->passed, from->solved.index, cycle);
	if (!cycle->skips_processes || edge->to->type != NODE_PROCESS) {
		chain_add_edge(cycle->chain, from, edge, flags);
		return edge->to;
	}
	holder = from->has_no_owner ? lock_likely_holder(analysis, from) : NULL;
	likely = holder ? analysis_find_thread_node(analysis, holder) : NULL;
	if (likely && likely->solved.root == cycle->root)
		beyond = likely;
	else
		flags |= LINK_GUESSED;
	beyond = beyond ?: first_edge_within(edge->to, cycle->root)->to;
	chain_add_edge_to_thread(cycle->chain, from, edge, beyond, flags);
	return beyond;
}

static bool is_skipped(const struct cycle_builder *cycle, const struct node *node)
{
	return cycle->skips_processes && node->type == NODE_PROCESS;
}

/* Adds the waits that lead from the node back to what has been shown, in their order. */
static void add_path(struct cycle_builder *cycle, const struct node *node)
{
	while (!is_skipped(cycle, node) && !table_get_number(&cycle->passed, node->solved.index))
		node = add_step(cycle, node, first_edge_within(node, cycle->root), NULL, LINK_GROUPED);
}

static void add_side_edges(struct cycle_builder *cycle)
{
	size_t side_edges = 0;

	vec_foreach(node, &cycle->root->nodes) {
		size_t edges = 0;

		if (cycle->skips_processes)
			add_path(cycle, *node);
		vec_foreach(edge, &(*node)->edges) {
			if (edge->is_weak || edge->to->solved.root != cycle->root || is_skipped(cycle, *node))
				continue;
			if (!edges++ || side_edges++ < MOST_SIDE_EDGES)
				add_step(cycle, *node, edge, NULL, LINK_GROUPED);
			else
				cycle->chain->left_out++;
		}
	}
}

static void add_cycle(struct chain_builder *chain, const struct finding_builder *builder,
                      const struct root *root)
{
	struct cycle_builder cycle = {chain, root,
	                              .skips_processes = builder->finding.kind != KIND_JOB_CYCLE};
	const node_vec *core = &builder->core;

	for (size_t i = 0; i < core->count; i++)
		if (!is_skipped(&cycle, core->items[i]))
			add_step(&cycle, core->items[i],
			         edge_between(core->items[i], core->items[(i + 1) % core->count]),
			         core->items[(i + 2) % core->count], 0);
	add_side_edges(&cycle);
}

static void add_dead_end(struct chain_builder *chain, const struct node *end)
{
	vec_foreach(waiter, &end->solved.waiters)
		if (!end->job && (*waiter)->solved.stuck[LEVEL_LOOSE])
			chain_add_edge(chain, *waiter, edge_between(*waiter, end), LINK_GROUPED);
	vec_foreach(link, &end->cause->links)
		chain_add_link(chain, *link, !end->job);
}

/* Whether to list the waiters of this node too. If the node is a victim of an earlier finding, they are
 * listed there already, so only a limited number are repeated. */
static bool may_go_beyond(struct finding_builder *builder, const struct node *node)
{
	if (node->solved.root || builder->listed->first_under[node->solved.index] == builder ||
	    builder->victims.count < NEAREST_VICTIMS || builder->listed->repeats++ < MOST_REPEATED_VICTIMS)
		return true;
	builder->lacks_victims = true;
	return false;
}

static void add_victim(struct chain_builder *chain, struct finding_builder *builder, struct node *victim,
                       const struct node *awaited)
{
	const struct finding_builder **first = &builder->listed->first_under[victim->solved.index];
	const struct edge *edge = edge_between(victim, awaited);

	*first = *first ?: builder;
	chain_add_edge(chain, victim, edge,
	               LINK_VICTIM | LINK_GROUPED |
	                       (has_unproven_way_out(builder, victim, edge) ? LINK_GUESSED : 0));
	vec_push(chain->analysis->arena, &builder->victims, victim);
}

static void add_victims(struct chain_builder *chain, struct finding_builder *builder)
{
	struct arena *arena = chain->analysis->arena;
	struct table reached = {};
	node_vec queue = {};

	vec_foreach(root, &builder->roots)
		vec_foreach(node, &(*root)->nodes)
			vec_push(arena, &queue, *node);
	for (size_t i = 0; i < queue.count; i++) {
		const struct node *node = queue.items[i];

		vec_foreach(item, &node->solved.waiters) {
			struct node *waiter = *item;

			if (!waiter->solved.stuck[LEVEL_LOOSE] || waiter->solved.root ||
			    waiter->role == ROLE_CHILDREN || table_get_number(&reached, waiter->solved.index))
				continue;
			if (!may_go_beyond(builder, node))
				break;
			table_set_number(arena, &reached, waiter->solved.index, waiter);
			add_victim(chain, builder, waiter, node);
			vec_push(arena, &queue, waiter);
		}
		if (node->job)
			job_add_timers(chain, node);
	}
}

/* Scripts look for the unit and the container in a node of the type "process", so each process gets one. */
static void add_processes(struct chain_builder *chain, const node_vec *core)
{
	struct analysis *analysis = chain->analysis;

	vec_foreach(item, core) {
		const struct node *node = *item;

		if (node->type == NODE_THREAD &&
		    !table_get_number(&chain->shown_processes, node->process->pid))
			chain_add_link(
				chain,
				(struct link){describe_process(analysis, node->process),
			                      describe_node(analysis, node),
			                      arena_printf(analysis->arena,
			                                   thread_link_phrase(node->process, node->thread),
			                                   describe_node(analysis, node).name),
			                      .victim = true},
				false);
	}
}

void finding_build_chain(struct analysis *analysis, struct finding_builder *builder)
{
	struct chain_builder chain = {.analysis = analysis};
	struct finding *finding = &builder->finding;

	vec_foreach(root, &builder->roots) {
		if (builder->lead->rule.dead_end)
			add_dead_end(&chain, (*root)->nodes.items[0]);
		else
			add_cycle(&chain, builder, *root);
	}
	add_victims(&chain, builder);
	add_processes(&chain, &builder->core);
	if (builder->lacks_victims)
		vec_push(analysis->arena, &finding->notes,
		         "Its more distant victims are listed under another finding, which they also wait "
		         "for.");
	finding_take_chain(finding, &chain);
}
