/* The *inquiry* follows waits that the solver counts as able to move, to where they end. It gives `why` its
 * answers, and finds the hangs that are no cycle. */
#pragma once

#include "analyze/graph/analysis.h"

/* Call it last: it refers to the findings so far, and adds nodes that are never solved. Returns the pids of
 * the processes outside the scope in which it has met a cycle that the solver has not seen. */
int_vec inquire(struct analysis *analysis);
