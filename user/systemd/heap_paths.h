/* A client of systemd keeps the object path of each job or unit that it waits for in a heap chunk of its own.
 * free() overwrites a chunk's first bytes, so a path at the very start of one is still in use. */
#pragma once

#include "model/process.h"

/* The bytes are untrusted, and start at a multiple of 16 in the process. */
void heap_paths_find(struct arena *arena, const char *heap, size_t size, struct bus_client *client);
