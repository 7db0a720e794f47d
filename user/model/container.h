/* What to call the container and the pod of a chain's node. Each is NULL if the node is in none. */
#pragma once

#include "model/chain.h"

/* Its name, or else the start of its id, as container runtimes print it. */
const char *node_container(struct arena *arena, const struct chain_node *node);
/* "shop/web-0", or else its uid. */
const char *node_pod(struct arena *arena, const struct chain_node *node);
