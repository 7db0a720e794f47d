/* Source files and lines, from the DWARF of one untrusted file. */
#pragma once

#include "base/arena.h"

/* NULL if the file has no line tables, or more than 64 MB of what leads to them. The descriptor stays the
 * caller's, and must outlive the result. */
struct source_lines *source_lines_open(int fd);
void source_lines_close(struct source_lines *lines);
/* The bytes that it holds in memory. */
uint64_t source_lines_size(const struct source_lines *lines);
/* Returns the file, which lives as long as `lines`, or NULL. */
const char *source_lines_find(struct source_lines *lines, uint64_t address, int *ret_line);
