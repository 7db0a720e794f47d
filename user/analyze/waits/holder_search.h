/* Whose descriptors to read next. To read everybody's is dear, and seldom needed: one holder that can move
 * settles a pipe or a file lock, and so does a count of references that adds up. Both run after solve(). */
#pragma once

#include "analyze/graph/analysis.h"

/* Adds the processes that are worth reading only if they turn out to be stuck. Returns whether there were
 * any. */
bool holder_search_seed(struct analysis *analysis);
void holder_search_continue(struct analysis *analysis);
