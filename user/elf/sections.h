/* The sections of an untrusted ELF file, for libelf and libdw. The file may shrink while it is open,
 * so it is read and never mapped. Sections that would take too much memory appear to be empty. */
#pragma once

#include <gelf.h>

#include "base/arena.h"

#define SECTION_SIZE_LIMIT ((uint64_t)64 << 20)

DEFINE_CLEANUP(Elf *, elf_end)

/* Returns NULL unless this is a supported ELF file. The caller keeps the descriptor, which must
 * outlive the result. */
Elf *sections_open(int fd);
/* "" if the section has no name. */
const char *sections_name(Elf *elf, const Elf64_Shdr *header);
/* NULL if the section is absent or has no content in the file. */
Elf_Scn *sections_find(Elf *elf, const char *name);
/* In hex, or NULL. */
const char *sections_build_id(Elf *elf, struct arena *arena);
/* The same for a small image in memory, which need have no sections. */
const char *elf_build_id(Elf *elf, struct arena *arena);
/* Returns a descriptor of an anonymous file with these bytes, or a negative errno. */
int sections_memory_file(const void *bytes, size_t size);
