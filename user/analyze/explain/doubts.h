/* What may end a hang from the side, though nothing in it waits for that. A doubt rules out a proof, and
 * makes `ends` unknown. Each is a sentence for the finding's notes. All this runs after solve(). */
#pragma once

#include "analyze/graph/analysis.h"

/* By node index: whether it is still proven stuck once every process that a timer will kill has gone. */
const bool *doubts_outlasting(struct analysis *analysis);
/* NULL if there is none. */
const char *doubts_of_root(struct analysis *analysis, const struct root *root, const bool *outlasting);
const char *doubts_of_node(struct analysis *analysis, const struct node *node);
