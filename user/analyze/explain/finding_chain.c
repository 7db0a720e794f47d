/* Builds the chain of a finding: the cause in the order of its waits, and then the victims. Similar victims
 * are grouped into one link. */
#include "analyze/explain/finding_builder.h"
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"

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

static void add_cycle(struct chain_builder *chain, const node_vec *cycle, const struct root *root)
{

	size_t side_edges = 0;

	for (size_t i = 0; i < cycle->count; i++)
		chain_add_edge(chain, cycle->items[i],
		               edge_between(cycle->items[i], cycle->items[(i + 1) % cycle->count]), 0);
	vec_foreach(node, &root->nodes) {
		size_t edges = 0;

		vec_foreach(edge, &(*node)->edges) {
			if (edge->is_weak || edge->to->solved.root != root)
				continue;
			if (!edges++ || side_edges++ < MOST_SIDE_EDGES)
				chain_add_edge(chain, *node, edge, LINK_GROUPED);
			else
				chain->left_out++;
		}
	}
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

/* Only a process's node says in which unit and container it runs. */
static void add_processes(struct chain_builder *chain, const node_vec *core)
{
	struct analysis *analysis = chain->analysis;

	vec_foreach(item, core) {
		const struct node *node = *item;

		if (node->type == NODE_THREAD &&
		    !table_get_number(&chain->shown_processes, node->process->pid))
			chain_add_link(chain,
			               (struct link){describe_process(analysis, node->process),
			                             describe_node(analysis, node),
			                             arena_printf(analysis->arena,
			                                          "cannot rely on its thread %d any more",
			                                          node->thread->tid),
			                             .victim = true},
			               true);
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
			add_cycle(&chain, &builder->core, *root);
	}
	add_victims(&chain, builder);
	add_processes(&chain, &builder->core);
	finding->chain = chain.links;
	finding->pids = chain.pids;
	finding->units = chain.units;
	if (builder->lacks_victims)
		vec_push(analysis->arena, &finding->notes,
		         "Its more distant victims are listed under another finding, which they also wait "
		         "for.");
	if (chain.left_out)
		vec_push(analysis->arena, &finding->notes,
		         arena_printf(analysis->arena,
		                      "%zu more waits are not shown; `pids` and `units` list everyone.",
		                      chain.left_out));
}
