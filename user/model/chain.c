#include "model/chain.h"

#define AS_INFO(id, name, shape, traits, describe) [NODE_##id] = {shape, traits},
const struct node_type_info node_types[NODE_TYPES] = {NODE_TYPE_TABLE(AS_INFO)};

#define AS_NAME(id, name, ...) [NODE_##id] = name,
const char *const node_type_names[NODE_TYPES] = {NODE_TYPE_TABLE(AS_NAME)};

static struct chain_node chain_node_copy(struct arena *arena, const struct chain_node *node)
{
	struct chain_node copy = *node;

	copy.name = arena_strdup(arena, node->name);
	copy.exe = arena_strdup(arena, node->exe);
	copy.command = arena_strdup(arena, node->command);
	copy.cgroup = arena_strdup(arena, node->cgroup);
	copy.container_id = arena_strdup(arena, node->container_id);
	copy.container_name = arena_strdup(arena, node->container_name);
	copy.pod_uid = arena_strdup(arena, node->pod_uid);
	copy.pod_name = arena_strdup(arena, node->pod_name);
	copy.pod_namespace = arena_strdup(arena, node->pod_namespace);
	copy.unit = arena_strdup(arena, node->unit);
	copy.stack = stack_copy(arena, &node->stack);
	copy.creator = stack_copy(arena, &node->creator);
	return copy;
}

struct link link_copy(struct arena *arena, const struct link *link)
{
	struct link copy = *link;

	copy.from = chain_node_copy(arena, &link->from);
	copy.to = chain_node_copy(arena, &link->to);
	copy.why = arena_strdup(arena, link->why);
	copy.file = arena_strdup(arena, link->file);
	return copy;
}
