#include "output/format/diagram.h"

#include "base/table.h"

static size_t node_index(struct arena *arena, struct diagram *diagram, struct table *nodes,
                         const struct chain_node *shown, bool victim)
{
	const char *key = arena_printf(arena, "%d %s", shown->type, shown->name);
	struct diagram_node *node = table_get_string(nodes, key);

	if (!node) {
		node = vec_push(arena, &diagram->nodes,
		                (struct diagram_node){.shown = shown, .victim = victim});
		table_set_string(arena, nodes, key, node);
	}
	node->victim &= victim;
	node->faint = node->victim;
	if (shown->stack.frames.count > node->shown->stack.frames.count)
		node->shown = shown;
	return node - diagram->nodes.items;
}

struct diagram diagram_of(struct arena *arena, const link_vec *chain)
{
	/* Allocate room for every node now, so that none moves while the table points to it. */
	size_t most = 2 * chain->count;
	struct diagram diagram = {.nodes = {arena_array(arena, struct diagram_node, most), 0, most}};
	struct table nodes = {};

	vec_foreach(link, chain) {
		size_t from = node_index(arena, &diagram, &nodes, &link->from, link->victim);
		size_t to = node_index(arena, &diagram, &nodes, &link->to, link->victim);

		vec_push(arena, &diagram.edges, (struct diagram_edge){from, to, link, link->victim});
	}
	return diagram;
}

struct diagram diagram_of_answer(struct arena *arena, const struct answer *answer)
{
	struct diagram diagram = diagram_of(arena, &answer->chain);
	size_t last;

	if (!diagram.edges.count)
		return diagram;
	/* The last link leads to the end of the path, or back to where a cycle begins. */
	last = diagram.edges.items[diagram.edges.count - 1].to;
	diagram.is_path = diagram.nodes.count > diagram.edges.count;
	vec_foreach(node, &diagram.nodes) {
		node->faint = (size_t)(node - diagram.nodes.items) < last;
		node->victim = node->faint && !diagram.is_path;
	}
	vec_foreach(edge, &diagram.edges)
		edge->faint = diagram.nodes.items[edge->from].faint;
	return diagram;
}
