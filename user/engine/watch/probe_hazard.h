/* Finds out whether changing a uprobe could hang the host. To add or remove one, the kernel holds up every
 * fork on the host and then takes the memory-map lock of each process that maps the file, in scope or not. If
 * one of those processes is stuck holding that lock, the whole host gets stuck. */
#pragma once

#include "engine/scan/scanner.h"

/* Returns the pid of a process that maps this libc and may be stuck with its lock, or 0. Invalidates pointers
 * into the libc catalogue. */
int probe_hazard_find(struct scanner *scanner, int libc_serial);
