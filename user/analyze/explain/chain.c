/* Turns a root and all that waits for it into links: the cause in the order of its waits, then the victims,
 * with those that are alike as one. */
#include "analyze/explain/doubts.h"
#include "analyze/explain/finding_builder.h"
#include "analyze/graph/describe.h"
#include "base/text.h"

enum {
	MOST_LINKS = 300,
	/* Where all wait for all, or many wait for many causes, the whole telling would be quadratic. */
	MOST_SIDE_EDGES = 3000,
	MOST_RETOLD_VICTIMS = 10000,
	NEAREST_VICTIMS = 16
};

struct chain_builder {
	struct analysis *analysis;
	struct finding_builder *builder;
	struct table told;       /* pairs of nodes */
	struct table alike;      /* from what two ends look like to their link's index, plus 1 */
	struct table reached;    /* nodes */
	struct table with_links; /* pids that appear as a process */
	size_t left_out;
};

static void find_shortest_cycle(struct arena *arena, struct finding_builder *builder)
{
	struct table came_from = {};
	node_vec queue = {};

	/* Searching against the edges leaves the path in the order of its waits. */
	vec_push(arena, &queue, builder->lead);
	for (size_t i = 0; i < queue.count && !table_get_number(&came_from, builder->lead->index); i++)
		vec_foreach(waiter, &queue.items[i]->waiters)
			if ((*waiter)->root == builder->lead->root &&
			    !table_get_number(&came_from, (*waiter)->index)) {
				table_set_number(arena, &came_from, (*waiter)->index, queue.items[i]);
				vec_push(arena, &queue, *waiter);
			}
	for (struct node *node = builder->lead; node && (node != builder->lead || !builder->cause.count);
	     node = table_get_number(&came_from, node->index))
		vec_push(arena, &builder->cause, node);
}

void chain_find_cause(struct analysis *analysis, struct finding_builder *builder)
{
	if (!builder->lead->dead_end) {
		find_shortest_cycle(analysis->arena, builder);
		return;
	}
	vec_push(analysis->arena, &builder->cause, builder->lead);
	vec_foreach(waiter, &builder->lead->waiters)
		if (!builder->lead->job)
			vec_push(analysis->arena, &builder->cause, *waiter);
}

static uint64_t likeness(struct arena *arena, const struct chain_node *shown)
{
	const char *name = shown->type == NODE_THREAD || shown->type == NODE_PROCESS ? shown->exe ?: ""
	                   : shown->type == NODE_LOCK                                ? ""
	                                                                             : shown->name;
	VEC(uint64_t) parts = {};

	vec_push(arena, &parts, hash_bytes(name, strlen(name)) + shown->type);
	vec_push(arena, &parts, shown->address);
	vec_foreach(frame, &shown->stack.frames)
		vec_push(arena, &parts, frame->offset);
	return hash_bytes(parts.items, parts.count * sizeof(*parts.items));
}

static void show_sources(struct analysis *analysis, const struct chain_node *shown)
{
	const struct thread *thread =
		process_find_thread(snapshot_find_process(analysis->snapshot, shown->pid), shown->tid);

	if (thread && shown->stack.frames.count)
		analysis_has(analysis, thread->sources_fact,
		             (struct need){NEED_SOURCES, shown->pid, .tid = shown->tid});
}

/* With `group`, a link like an earlier one only adds to that one's count. */
static void add_link(struct chain_builder *chain, struct link link, bool group)
{
	struct arena *arena = chain->analysis->arena;
	struct finding *finding = &chain->builder->finding;
	const uint64_t key[] = {likeness(arena, &link.from), likeness(arena, &link.to), link.victim};
	size_t number = group ? (size_t)table_get(&chain->alike, key, sizeof(key)) : 0;
	struct chain_node *first = number ? &finding->chain.items[number - 1].from : NULL;

	if (link.from.type == NODE_PROCESS)
		table_set_number(arena, &chain->with_links, link.from.pid, chain);
	if (link.to.type == NODE_PROCESS)
		table_set_number(arena, &chain->with_links, link.to.pid, chain);
	if (!first && finding->chain.count < MOST_LINKS) {
		show_sources(chain->analysis, &link.from);
		finding_add_link(arena, finding, link);
		if (group)
			table_set(arena, &chain->alike, key, sizeof(key), (void *)finding->chain.count);
		return;
	}
	finding_involve(arena, finding, &link.from);
	finding_involve(arena, finding, &link.to);
	if (!first)
		chain->left_out++;
	else if (!text_is(first->name, link.from.name))
		first->count = MAX(first->count, 1) + 1;
}

/* The victim of a proven hang may also be freed by something that is only suspected to be stuck. */
static bool has_unproven_way_out(const struct finding_builder *builder, const struct node *victim,
                                 const struct edge *shown)
{
	if (builder->lead->root->level != LEVEL_PROVEN || victim->needs_all || victim->stuck[LEVEL_PROVEN])
		return false;
	vec_foreach(edge, &victim->edges)
		if (edge != shown && !edge->is_weak && !edge->to->stuck[LEVEL_PROVEN])
			return true;
	return false;
}

static void add_edge(struct chain_builder *chain, const struct node *from, const struct edge *edge,
                     bool victim, bool group)
{
	struct analysis *analysis = chain->analysis;
	const struct node *to = edge->to;
	const size_t pair[] = {from->index, to->index};
	struct link link;

	if (table_get(&chain->told, pair, sizeof(pair)))
		return;
	table_set(analysis->arena, &chain->told, pair, sizeof(pair), chain);
	link = (struct link){describe_node(analysis, from), describe_node(analysis, to), .victim = victim,
	                     .guessed = from->guessed || (from->loosely && !from->stuck[LEVEL_SUSPECTED]) ||
	                                doubts_of_node(analysis, from) ||
	                                (victim && has_unproven_way_out(chain->builder, from, edge))};
	if (from->type == NODE_PROCESS && link.to.type == NODE_PROCESS)
		return;
	link.why = arena_printf(analysis->arena, edge->why,
	                        link.to.type == NODE_PROCESS ? process_title(analysis, to->process)
	                                                     : link.to.name);
	if (from->job && to->job && chain->builder->finding.chain.count < MOST_LINKS)
		job_link_explain(analysis, from, to, &link);
	add_link(chain, link, group);
}

static const struct edge *edge_between(const struct node *from, const struct node *to)
{
	const struct edge *edge = from->edges.items;

	while (edge->to != to || edge->is_weak)
		edge++;
	return edge;
}

static void add_cycle(struct chain_builder *chain, const struct root *root)
{
	const node_vec *cycle = &chain->builder->cause;
	size_t side_edges = 0;

	for (size_t i = 0; i < cycle->count; i++)
		add_edge(chain, cycle->items[i],
		         edge_between(cycle->items[i], cycle->items[(i + 1) % cycle->count]), false, false);
	vec_foreach(node, &root->nodes) {
		size_t edges = 0;

		vec_foreach(edge, &(*node)->edges) {
			if (edge->is_weak || edge->to->root != root)
				continue;
			if (!edges++ || side_edges++ < MOST_SIDE_EDGES)
				add_edge(chain, *node, edge, false, true);
			else
				chain->left_out++;
		}
	}
}

static void add_dead_end(struct chain_builder *chain, const struct node *end)
{
	vec_foreach(waiter, &end->waiters)
		if (!end->job && (*waiter)->stuck[LEVEL_LOOSE])
			add_edge(chain, *waiter, edge_between(*waiter, end), false, true);
	vec_foreach(link, &end->cause)
		add_link(chain, *link, !end->job);
}

/* All that waits for an earlier story's victim has been told already. */
static bool may_go_beyond(struct chain_builder *chain, const struct node *node)
{
	if (node->root || node->first_finding == chain->builder ||
	    chain->builder->victims.count < NEAREST_VICTIMS ||
	    chain->analysis->victims_retold++ < MOST_RETOLD_VICTIMS)
		return true;
	chain->builder->lacks_victims = true;
	return false;
}

static void add_victims(struct chain_builder *chain)
{
	struct arena *arena = chain->analysis->arena;
	node_vec queue = {};

	vec_foreach(root, &chain->builder->roots)
		vec_foreach(node, &(*root)->nodes)
			vec_push(arena, &queue, *node);
	for (size_t i = 0; i < queue.count; i++) {
		const struct node *node = queue.items[i];

		vec_foreach(item, &node->waiters) {
			struct node *waiter = *item;

			if (!waiter->stuck[LEVEL_LOOSE] || waiter->root || waiter->is_family ||
			    table_get_number(&chain->reached, waiter->index))
				continue;
			if (!may_go_beyond(chain, node))
				break;
			waiter->first_finding = waiter->first_finding ?: chain->builder;
			table_set_number(arena, &chain->reached, waiter->index, waiter);
			add_edge(chain, waiter, edge_between(waiter, node), true, true);
			vec_push(arena, &chain->builder->victims, waiter);
			vec_push(arena, &queue, waiter);
		}
		if (node->job)
			job_add_timers(chain->analysis, node, &chain->builder->finding);
	}
}

/* Only a process's node says in which unit and container it runs. */
static void add_processes(struct chain_builder *chain)
{
	vec_foreach(item, &chain->builder->cause) {
		const struct node *node = *item;

		if (node->type == NODE_THREAD && !table_get_number(&chain->with_links, node->process->pid))
			add_link(chain,
			         (struct link){describe_process(chain->analysis, node->process),
			                       describe_node(chain->analysis, node),
			                       arena_printf(chain->analysis->arena,
			                                    "cannot rely on its thread %d any more",
			                                    node->thread->tid),
			                       .victim = true},
			         true);
	}
}

void chain_build(struct analysis *analysis, struct finding_builder *builder)
{
	struct chain_builder chain = {.analysis = analysis, .builder = builder};

	vec_foreach(root, &builder->roots) {
		if (builder->lead->dead_end)
			add_dead_end(&chain, (*root)->nodes.items[0]);
		else
			add_cycle(&chain, *root);
	}
	add_victims(&chain);
	add_processes(&chain);
	if (builder->lacks_victims)
		vec_push(analysis->arena, &builder->finding.notes,
		         "Its more distant victims are listed under another finding, which they also wait "
		         "for.");
	if (chain.left_out)
		vec_push(analysis->arena, &builder->finding.notes,
		         arena_printf(analysis->arena,
		                      "%zu more waits are not shown; `pids` and `units` list everyone.",
		                      chain.left_out));
}
