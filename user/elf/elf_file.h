/* An ELF file as the dynamic loader sees it: segments, dynamic symbols and relocations. The file is
 * untrusted and may shrink while it is open, so it is read and never mapped. */
#pragma once

#include <elf.h>

#include "arch/arch.h"

struct elf_file;

/* The caller keeps the descriptor, which must outlive the result. Fails as elf_header_read() does. A static
 * program can be opened, but has no symbols. */
int elf_file_open(int fd, struct elf_file **ret);
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)

const struct arch *elf_file_arch(const struct elf_file *file);

/* NULL unless the file defines this dynamic symbol. Versions are ignored. */
const Elf64_Sym *elf_file_export(const struct elf_file *file, const char *name);
bool elf_file_imports(const struct elf_file *file, const char *name);
/* The name of the dynamic symbol with this index, as in a relocation; "" if there is none. */
const char *elf_file_symbol_name(const struct elf_file *file, size_t index);
/* DT_RELA's entries. Packed relative relocations are not among them: those keep their value in place. */
const Elf64_Rela *elf_file_relocations(struct elf_file *file, size_t *ret_count);

/* The program headers of every type. */
const Elf64_Phdr *elf_file_segments(const struct elf_file *file, size_t *ret_count);
/* The loaded segment whose memory, zero-filled part included, holds the whole range; else NULL. */
const Elf64_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address, size_t size);
/* Convert between an address and a file offset. Both fail with -EFAULT unless the byte is in the file and
 * in a loaded segment. */
int elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *ret);
int elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *ret);

/* Reads up to the end of the segment's bytes in the file. Returns how many, or a negative errno. */
ssize_t elf_file_read_some(const struct elf_file *file, uint64_t address, void *buffer, size_t size);
/* 0, or a negative errno unless every byte was read. */
int elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);
