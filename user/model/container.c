#include "model/container.h"

enum {
	SHORT_ID_LENGTH = 12
};

const char *node_container(struct arena *arena, const struct chain_node *node)
{
	if (node->container_name || !node->container_id)
		return node->container_name;
	return arena_strndup(arena, node->container_id, SHORT_ID_LENGTH);
}

const char *node_pod(struct arena *arena, const struct chain_node *node)
{
	if (node->pod_name && node->pod_namespace)
		return arena_printf(arena, "%s/%s", node->pod_namespace, node->pod_name);
	return node->pod_name ?: node->pod_uid;
}
