/* To add or remove a uprobe, the kernel holds up every fork on the host and then takes the memory-map lock of
 * each process that maps the file, in scope or not. If one of them is stuck with that lock, so
 * is the host. */
#pragma once

#include "engine/scan/scanner.h"

/* The pid of a process that may be, among those that map this libc; or 0. It may move the catalogue's
 * entries. */
int probe_hazard_find(struct scanner *scanner, int libc_serial);
