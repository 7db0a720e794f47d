/* Source files and lines, from the DWARF of one untrusted file. */
#pragma once

#include "base/arena.h"

/* Returns NULL if the file has no line tables, or if the sections needed to read them exceed 64 MB. The
 * caller keeps the descriptor, which must outlive the result. */
struct source_lines *source_lines_open(int fd);
void source_lines_close(struct source_lines *lines);
/* How many bytes of memory it uses. */
uint64_t source_lines_size(const struct source_lines *lines);
/* Returns the source file's name, which lives as long as `lines`, or NULL. */
const char *source_lines_find(struct source_lines *lines, uint64_t address, int *ret_line);
