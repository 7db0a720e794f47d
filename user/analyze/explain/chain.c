#include "analyze/explain/chain.h"

#include "analyze/explain/doubts.h"
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "base/text.h"

/* A hash for grouping. It is equal for threads of one program with the same stack, and for locks at
 * the same address. */
static uint64_t likeness(struct arena *arena, const struct chain_node *shown)
{
	const char *name = shown->type == NODE_THREAD || shown->type == NODE_PROCESS ? shown->exe ?: ""
	                   : shown->type == NODE_LOCK && shown->address              ? ""
	                                                                             : shown->name;
	VEC(uint64_t) parts = {};

	vec_push(arena, &parts, hash_bytes(name, strlen(name)) + shown->type);
	vec_push(arena, &parts, shown->address);
	vec_push(arena, &parts, stack_hash(&shown->stack));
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

static void involve(struct chain_builder *chain, const struct chain_node *node)
{
	if (node->pid)
		vec_push(chain->analysis->arena, &chain->pids, node->pid);
	if (node->unit)
		vec_push(chain->analysis->arena, &chain->units, node->unit);
}

void chain_append(struct chain_builder *chain, struct link link)
{
	involve(chain, &link.from);
	involve(chain, &link.to);
	vec_push(chain->analysis->arena, &chain->links, link);
}

void chain_add_link(struct chain_builder *chain, struct link link, bool grouped)
{
	struct arena *arena = chain->analysis->arena;
	/* All connections to one server have the same name, whether or not it has accepted them. */
	const uint64_t key[] = {likeness(arena, &link.from), likeness(arena, &link.to), link.victim,
	                        link.from.type == NODE_SOCKET ? hash_bytes(link.why, strlen(link.why)) : 0};
	size_t number = grouped ? (size_t)table_get(&chain->alike, key, sizeof(key)) : 0;
	struct chain_node *first = number ? &chain->links.items[number - 1].from : NULL;

	if (link.from.type == NODE_PROCESS)
		table_set_number(arena, &chain->shown_processes, link.from.pid, chain);
	if (link.to.type == NODE_PROCESS)
		table_set_number(arena, &chain->shown_processes, link.to.pid, chain);
	if (!first && chain->links.count < MOST_LINKS) {
		show_sources(chain->analysis, &link.from);
		chain_append(chain, link);
		if (grouped)
			table_set(arena, &chain->alike, key, sizeof(key), (void *)chain->links.count);
		chain->last_number = chain->links.count;
		return;
	}
	chain->last_number = number;
	involve(chain, &link.from);
	involve(chain, &link.to);
	if (!first)
		chain->left_out++;
	else if (!text_is(first->name, link.from.name))
		first->count = MAX(first->count, 1) + 1;
}

void chain_add_alike(struct chain_builder *chain, size_t number, int pid)
{
	struct chain_node *first = &chain->links.items[number - 1].from;

	first->count = MAX(first->count, 1) + 1;
	vec_push(chain->analysis->arena, &chain->pids, pid);
}

static bool is_guess(struct analysis *analysis, const struct node *node)
{
	bool is_inferred = node->type == NODE_LOCK && node->language_wait &&
	                   node->language_wait->basis != HOLDER_RECORDED && !node->solved.stuck[LEVEL_PROVEN];

	return node->rule.guessed || is_inferred ||
	       (node->rule.is_loose && !node->solved.stuck[LEVEL_SUSPECTED]) ||
	       doubts_of_node(analysis, node);
}

/* Returns false if the edge has been added before. */
static bool is_new(struct chain_builder *chain, const struct node *from, const struct edge *edge)
{
	const size_t pair[] = {from->solved.index, edge->to->solved.index};

	if (table_get(&chain->added_edges, pair, sizeof(pair)))
		return false;
	table_set(chain->analysis->arena, &chain->added_edges, pair, sizeof(pair), chain);
	return true;
}

void chain_add_edge_to_thread(struct chain_builder *chain, const struct node *from, const struct edge *edge,
                              const struct node *thread, unsigned flags)
{
	struct analysis *analysis = chain->analysis;
	struct link link;

	if (!is_new(chain, from, edge))
		return;
	link = (struct link){
		describe_node(analysis, from), describe_node(analysis, thread),
		arena_printf(analysis->arena, edge->why, process_title(analysis, thread->process)),
		.guessed = is_guess(analysis, from) || is_guess(analysis, edge->to)};
	if (from->has_no_owner && process_live_threads(thread->process) > 1)
		link.why = arena_printf(analysis->arena, "names no owner, but %s held by %s",
		                        flags & LINK_GUESSED ? "may be" : "is probably", link.to.name);
	else if (thread->thread->tid != thread->process->pid)
		link.why = arena_printf(analysis->arena, "%s, whose %s is blocked", link.why, link.to.name);
	chain_add_link(chain, link, flags & LINK_GROUPED);
}

void chain_add_edge(struct chain_builder *chain, const struct node *from, const struct edge *edge,
                    unsigned flags)
{
	struct analysis *analysis = chain->analysis;
	const struct node *to = edge->to;
	struct link link;

	if (!is_new(chain, from, edge))
		return;
	link = (struct link){describe_node(analysis, from), describe_node(analysis, to),
	                     .victim = flags & LINK_VICTIM,
	                     .guessed = is_guess(analysis, from) || flags & LINK_GUESSED};
	/* A process and its only thread are shown as one. */
	if (from->type == NODE_PROCESS && link.to.type == NODE_PROCESS)
		return;
	link.why = arena_printf(analysis->arena, edge->why,
	                        link.to.type == NODE_PROCESS ? process_title(analysis, to->process)
	                                                     : link.to.name);
	if (from->job && to->job && chain->links.count < MOST_LINKS)
		job_link_explain(analysis, from, to, &link);
	chain_add_link(chain, link, flags & LINK_GROUPED);
}

/* The edge that decides the node's state: one to a stuck node if it is stuck itself, and else one to a node
 * that moves. NULL if it has only weak edges, or none. */
static const struct edge *deciding_edge(const struct node *node, const struct table *passed)
{
	const struct edge *first = NULL, *deciding = NULL;

	vec_foreach(edge, &node->edges) {
		const struct node *to = edge->to;

		if (edge->is_weak)
			continue;
		first = first ?: edge;
		if (to->solved.stuck[LEVEL_LOOSE] != node->solved.stuck[LEVEL_LOOSE])
			continue;
		/* Of a process's threads, one that wants another lock says more than one that only joins. */
		if (to->thread && to->thread->wait.kind == WAIT_LOCK &&
		    !table_get_number(passed, to->solved.index))
			return edge;
		deciding = deciding ?: edge;
	}
	return deciding ?: first;
}

struct chain_walk chain_follow(struct chain_builder *chain, const struct node *start)
{
	cleanup(arena_free) struct arena arena = {};
	const struct node *node = start;
	struct table passed = {};

	while (!table_get_number(&passed, node->solved.index)) {
		const struct edge *edge = deciding_edge(node, &passed);

		if (node->rule.can_move && !node->solved.stuck[LEVEL_LOOSE])
			return (struct chain_walk){CHAIN_ENDS_AT_MOVER, node, node->rule.can_move};
		if (node->rule.dead_end) {
			vec_foreach(link, &node->cause->links)
				chain_add_link(chain, *link, false);
			return (struct chain_walk){CHAIN_ENDS_AT_DEAD_END, .last = node};
		}
		if (!edge)
			return (struct chain_walk){CHAIN_ENDS_AT_MOVER, node, MOVE_NO_WAKER_FOUND};
		if (chain->links.count >= MOST_LINKS)
			return (struct chain_walk){CHAIN_IS_CUT_SHORT, .last = node};
		table_set_number(&arena, &passed, node->solved.index, chain);
		chain_add_edge(chain, node, edge, 0);
		node = edge->to;
	}
	return (struct chain_walk){CHAIN_ENDS_IN_CYCLE, .last = node};
}
