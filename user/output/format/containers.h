/* Tells a reader which containers and pods the processes of a hang are in. */
#pragma once

#include "output/format/told.h"

/* "container web of pod shop/web-0", or NULL if the node is in neither. */
const char *container_phrase(struct arena *arena, const struct chain_node *node);
/* "pid 7 (nginx) is in container web", once for each container that the reader has not been told of. `first`
 * is a node that may be in no link. It may be NULL, and so may `told`. */
string_vec container_sentences(struct arena *arena, struct told *told, const struct chain_node *first,
                               const link_vec *chain);
