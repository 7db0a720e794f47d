#pragma once

#include "model/snapshot.h"

/* Under HANGSNOOP_DEBUG, says for each thread in scope where its waits end. That shows why a hang was not
 * reported. */
void debug_chains(const struct snapshot *snapshot);
