/* A *doubt* is something outside a hang that may end it, though no member of the hang waits for it: a
 * watchdog, a bound unit or a signal handler. A finding with a doubt cannot be proven, and its end is unknown
 * unless a timeout applies. Each doubt is a sentence for the finding's notes. Call these
 * functions after solve(). */
#pragma once

#include "analyze/graph/analysis.h"

/* Returns, by node index, whether each node is still proven stuck once every process that a timer
 * will kill has gone. */
const bool *doubts_outlasting(struct analysis *analysis);
/* Both return NULL if there is no doubt. */
const char *doubts_of_root(struct analysis *analysis, const struct root *root, const bool *outlasting);
const char *doubts_of_node(struct analysis *analysis, const struct node *node);
