/* Debugging output that shows why a hang was not reported. */
#pragma once

#include "model/snapshot.h"

/* With HANGSNOOP_DEBUG set, logs the chain of waits of each thread in scope, and why the chain
 * ends where it does. */
void debug_chains(const struct snapshot *snapshot);
