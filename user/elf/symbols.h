/* Names for addresses, from the symbol tables of one module's files. */
#pragma once

#include "elf/sections.h"

struct symbol {
	const char *name; /* NULL unless a symbol covers the address */
	uint64_t start;
	uint64_t size;
};

struct symbol_table {
	const Elf64_Sym *entries;
	size_t count;
	int fd; /* names are read on demand, since the string table is larger than the entries */
	uint64_t names_offset;
	uint64_t names_size;
};

/* A zeroed struct has no symbols. */
struct symbols {
	struct symbol_table tables[3];
	size_t count;
};

/* Adds the file's table of this type, SHT_SYMTAB or SHT_DYNSYM, if it has one. The file must stay open. */
bool symbols_add(struct symbols *symbols, Elf *elf, int fd, unsigned int section_type);
/* The type is STT_FUNC or STT_OBJECT. Among aliases it picks the name that a programmer would write. */
struct symbol symbols_find(const struct symbols *symbols, uint64_t address, int type, struct arena *arena);
