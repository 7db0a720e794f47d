/* Decides whose descriptors to read next, in the search for the holders of a pipe or a file lock. Reading
 * every process's is expensive, and seldom needed: the search ends at the first holder that can move, or when
 * the known holders account for the kernel's reference count. Call both functions after solve(). */
#pragma once

#include "analyze/graph/analysis.h"

/* Adds nodes for the processes that are worth reading only if they turn out to be stuck. Returns whether
 * there were any. */
bool holder_search_seed(struct analysis *analysis);
void holder_search_continue(struct analysis *analysis);
