/* Finds the files that hold the symbols of a stripped file. Each function returns a descriptor
 * or a negative errno. */
#pragma once

#include "elf/sections.h"
#include "target/target.h"

/* The separate debug file, by build id or by .gnu_debuglink: in the target's root, then in ours. */
int debug_file_open(const struct target *target, Elf *elf, const char *path, const char *build_id);
/* The small ELF file that Red Hat's builds carry in .gnu_debugdata. */
int debug_file_unpack(Elf *elf);
