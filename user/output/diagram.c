#include "output/diagram.h"

#include "base/table.h"

static size_t node_index(struct arena *arena, struct diagram *diagram, struct table *indexes,
                         const struct party *party, bool victim)
{
	const char *key = arena_printf(arena, "%d %s", party->type, party->name);
	size_t *index = table_get_string(indexes, key);
	struct diagram_node *node;

	if (!index) {
		index = arena_copy(arena, &diagram->nodes.count, sizeof(*index));
		table_set_string(arena, indexes, key, index);
		vec_push(arena, &diagram->nodes, (struct diagram_node){party, victim});
	}
	node = &diagram->nodes.items[*index];
	node->victim &= victim;
	if (party->stack.frames.count > node->party->stack.frames.count)
		node->party = party;
	return *index;
}

struct diagram diagram_of(struct arena *arena, const struct finding *finding)
{
	struct diagram diagram = {};
	struct table indexes = {};

	vec_foreach(link, &finding->chain) {
		size_t from = node_index(arena, &diagram, &indexes, &link->from, link->victim);
		size_t to = node_index(arena, &diagram, &indexes, &link->to, link->victim);

		vec_push(arena, &diagram.edges, (struct diagram_edge){from, to, link});
	}
	return diagram;
}
