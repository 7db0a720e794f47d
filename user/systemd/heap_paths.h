/* Finds the jobs and units that a client of systemd waits for, by searching its heap. A client keeps the
 * object path of each in a heap chunk of its own. free() overwrites a chunk's first bytes, so a path at the
 * very start of a chunk is still in use. */
#pragma once

#include "model/process.h"

/* The bytes are untrusted. Their address in the process must be a multiple of 16. */
void heap_paths_find(struct arena *arena, const char *heap, size_t size, struct bus_client *client);
