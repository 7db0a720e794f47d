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

struct builder {
	struct analysis *analysis;
	struct story *story;
	struct table told;       /* pairs of nodes */
	struct table alike;      /* from what two ends look like to their link's index, plus 1 */
	struct table reached;    /* nodes */
	struct table with_links; /* pids that appear as a process */
	size_t left_out;
};

static void find_shortest_cycle(struct arena *arena, struct story *story)
{
	struct table came_from = {};
	node_vec queue = {};

	/* Searching against the edges leaves the path in the order of its waits. */
	vec_push(arena, &queue, story->lead);
	for (size_t i = 0; i < queue.count && !table_get_number(&came_from, story->lead->index); i++)
		vec_foreach(waiter, &queue.items[i]->waiters)
			if ((*waiter)->root == story->lead->root &&
			    !table_get_number(&came_from, (*waiter)->index)) {
				table_set_number(arena, &came_from, (*waiter)->index, queue.items[i]);
				vec_push(arena, &queue, *waiter);
			}
	for (struct node *node = story->lead; node && (node != story->lead || !story->cause.count);
	     node = table_get_number(&came_from, node->index))
		vec_push(arena, &story->cause, node);
}

void chain_find_cause(struct analysis *analysis, struct story *story)
{
	if (!story->lead->dead_end) {
		find_shortest_cycle(analysis->arena, story);
		return;
	}
	vec_push(analysis->arena, &story->cause, story->lead);
	vec_foreach(waiter, &story->lead->waiters)
		if (!story->lead->job)
			vec_push(analysis->arena, &story->cause, *waiter);
}

static uint64_t likeness(struct arena *arena, const struct party *party)
{
	const char *name = party->type == PARTY_THREAD || party->type == PARTY_PROCESS ? party->exe ?: ""
	                   : party->type == PARTY_LOCK                                 ? ""
	                                                                               : party->name;
	VEC(uint64_t) parts = {};

	vec_push(arena, &parts, hash_bytes(name, strlen(name)) + party->type);
	vec_push(arena, &parts, party->address);
	vec_foreach(frame, &party->stack.frames)
		vec_push(arena, &parts, frame->offset);
	return hash_bytes(parts.items, parts.count * sizeof(*parts.items));
}

static void show_sources(struct analysis *analysis, const struct party *party)
{
	const struct thread *thread =
		process_find_thread(snapshot_find_process(analysis->snapshot, party->pid), party->tid);

	if (thread && party->stack.frames.count)
		analysis_has(analysis, thread->sources_fact,
		             (struct need){NEED_SOURCES, party->pid, .tid = party->tid});
}

/* With `group`, a link like an earlier one only adds to that one's count. */
static void add_link(struct builder *builder, struct link link, bool group)
{
	struct arena *arena = builder->analysis->arena;
	struct finding *finding = &builder->story->finding;
	const uint64_t key[] = {likeness(arena, &link.from), likeness(arena, &link.to), link.victim};
	size_t number = group ? (size_t)table_get(&builder->alike, key, sizeof(key)) : 0;
	struct party *first = number ? &finding->chain.items[number - 1].from : NULL;

	if (link.from.type == PARTY_PROCESS)
		table_set_number(arena, &builder->with_links, link.from.pid, builder);
	if (link.to.type == PARTY_PROCESS)
		table_set_number(arena, &builder->with_links, link.to.pid, builder);
	if (!first && finding->chain.count < MOST_LINKS) {
		show_sources(builder->analysis, &link.from);
		finding_add_link(arena, finding, link);
		if (group)
			table_set(arena, &builder->alike, key, sizeof(key), (void *)finding->chain.count);
		return;
	}
	finding_involve(arena, finding, &link.from);
	finding_involve(arena, finding, &link.to);
	if (!first)
		builder->left_out++;
	else if (!text_is(first->name, link.from.name))
		first->count = MAX(first->count, 1) + 1;
}

/* The victim of a proven hang may also be freed by something that is only suspected to be stuck. */
static bool has_unproven_way_out(const struct story *story, const struct node *victim,
                                 const struct edge *shown)
{
	if (story->lead->root->level != LEVEL_PROVEN || victim->needs_all || victim->stuck[LEVEL_PROVEN])
		return false;
	vec_foreach(edge, &victim->edges)
		if (edge != shown && !edge->proviso && !edge->to->stuck[LEVEL_PROVEN])
			return true;
	return false;
}

static void add_edge(struct builder *builder, const struct node *from, const struct edge *edge, bool victim,
                     bool group)
{
	struct analysis *analysis = builder->analysis;
	const struct node *to = edge->to;
	const size_t pair[] = {from->index, to->index};
	struct link link;

	if (table_get(&builder->told, pair, sizeof(pair)))
		return;
	table_set(analysis->arena, &builder->told, pair, sizeof(pair), builder);
	link = (struct link){party_of_node(analysis, from), party_of_node(analysis, to), .victim = victim,
	                     .guessed = from->guessed || (from->loosely && !from->stuck[LEVEL_SUSPECTED]) ||
	                                doubts_of_node(analysis, from) ||
	                                (victim && has_unproven_way_out(builder->story, from, edge))};
	if (from->type == PARTY_PROCESS && link.to.type == PARTY_PROCESS)
		return;
	link.why = arena_printf(analysis->arena, edge->why,
	                        link.to.type == PARTY_PROCESS ? process_title(analysis, to->process)
	                                                      : link.to.name);
	if (from->job && to->job && builder->story->finding.chain.count < MOST_LINKS)
		job_link_explain(analysis, from, to, &link);
	add_link(builder, link, group);
}

static const struct edge *edge_between(const struct node *from, const struct node *to)
{
	const struct edge *edge = from->edges.items;

	while (edge->to != to || edge->proviso)
		edge++;
	return edge;
}

static void add_cycle(struct builder *builder, const struct root *root)
{
	const node_vec *cycle = &builder->story->cause;
	size_t side_edges = 0;

	for (size_t i = 0; i < cycle->count; i++)
		add_edge(builder, cycle->items[i],
		         edge_between(cycle->items[i], cycle->items[(i + 1) % cycle->count]), false, false);
	vec_foreach(node, &root->nodes) {
		size_t edges = 0;

		vec_foreach(edge, &(*node)->edges) {
			if (edge->proviso || edge->to->root != root)
				continue;
			if (!edges++ || side_edges++ < MOST_SIDE_EDGES)
				add_edge(builder, *node, edge, false, true);
			else
				builder->left_out++;
		}
	}
}

static void add_dead_end(struct builder *builder, const struct node *end)
{
	vec_foreach(waiter, &end->waiters)
		if (!end->job && (*waiter)->stuck[LEVEL_LOOSE])
			add_edge(builder, *waiter, edge_between(*waiter, end), false, true);
	vec_foreach(link, &end->cause)
		add_link(builder, *link, !end->job);
}

/* All that waits for an earlier story's victim has been told already. */
static bool may_go_beyond(struct builder *builder, const struct node *node)
{
	if (node->root || node->first_story == builder->story ||
	    builder->story->victims.count < NEAREST_VICTIMS ||
	    builder->analysis->victims_retold++ < MOST_RETOLD_VICTIMS)
		return true;
	builder->story->lacks_victims = true;
	return false;
}

static void add_victims(struct builder *builder)
{
	struct arena *arena = builder->analysis->arena;
	node_vec queue = {};

	vec_foreach(root, &builder->story->roots)
		vec_foreach(node, &(*root)->nodes)
			vec_push(arena, &queue, *node);
	for (size_t i = 0; i < queue.count; i++) {
		const struct node *node = queue.items[i];

		vec_foreach(item, &node->waiters) {
			struct node *waiter = *item;

			if (!waiter->stuck[LEVEL_LOOSE] || waiter->root || waiter->is_family ||
			    table_get_number(&builder->reached, waiter->index))
				continue;
			if (!may_go_beyond(builder, node))
				break;
			waiter->first_story = waiter->first_story ?: builder->story;
			table_set_number(arena, &builder->reached, waiter->index, waiter);
			add_edge(builder, waiter, edge_between(waiter, node), true, true);
			vec_push(arena, &builder->story->victims, waiter);
			vec_push(arena, &queue, waiter);
		}
		if (node->job)
			job_add_timers(builder->analysis, node, &builder->story->finding);
	}
}

/* Only a process's node says in which unit and container it runs. */
static void add_processes(struct builder *builder)
{
	vec_foreach(item, &builder->story->cause) {
		const struct node *node = *item;

		if (node->type == PARTY_THREAD && !table_get_number(&builder->with_links, node->process->pid))
			add_link(builder,
			         (struct link){party_of_process(builder->analysis, node->process),
			                       party_of_node(builder->analysis, node),
			                       arena_printf(builder->analysis->arena,
			                                    "cannot rely on its thread %d any more",
			                                    node->thread->tid),
			                       .victim = true},
			         true);
	}
}

void chain_build(struct analysis *analysis, struct story *story)
{
	struct builder builder = {.analysis = analysis, .story = story};

	vec_foreach(root, &story->roots) {
		if (story->lead->dead_end)
			add_dead_end(&builder, (*root)->nodes.items[0]);
		else
			add_cycle(&builder, *root);
	}
	add_victims(&builder);
	add_processes(&builder);
	if (story->lacks_victims)
		vec_push(analysis->arena, &story->finding.notes,
		         "Its more distant victims are listed under another finding, which they also wait "
		         "for.");
	if (builder.left_out)
		vec_push(analysis->arena, &story->finding.notes,
		         arena_printf(analysis->arena,
		                      "%zu more waits are not shown; `pids` and `units` list everyone.",
		                      builder.left_out));
}
