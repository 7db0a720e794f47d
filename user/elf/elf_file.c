#include "elf/elf_file.h"

#include <gelf.h>

#include "elf/elf_header.h"

/* The largest real tables, of browsers and machine learning libraries, are a few tens of megabytes. */
#define TABLE_SIZE_LIMIT (64U << 20)
#define HASH_CHAIN_LIMIT 4096

struct elf_file {
	int fd;
	const struct arch *arch;
	Elf *elf; /* owns every table below */
	const Elf64_Phdr *segments;
	size_t segment_count;
	const Elf64_Dyn *dynamic;
	size_t dynamic_count;
	const Elf64_Sym *symbols;
	size_t symbol_count;
	const char *names;
	size_t names_size;
};

const struct arch *elf_file_arch(const struct elf_file *file)
{
	return file->arch;
}

const Elf64_Phdr *elf_file_segments(const struct elf_file *file, size_t *ret_count)
{
	*ret_count = file->segment_count;
	return file->segments;
}

const Elf64_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t address, size_t size)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_LOAD && address >= segment->p_vaddr && size <= segment->p_memsz &&
		    address - segment->p_vaddr <= segment->p_memsz - size)
			return segment;
	}
	return NULL;
}

/* Returns how many of the segment's bytes the file holds from this address on. */
static uint64_t stored_bytes(const struct elf_file *file, uint64_t address, uint64_t *ret_offset)
{
	const Elf64_Phdr *segment = elf_file_segment_at(file, address, 1);

	if (!segment || address - segment->p_vaddr >= segment->p_filesz)
		return 0;
	*ret_offset = segment->p_offset + (address - segment->p_vaddr);
	return segment->p_filesz - (address - segment->p_vaddr);
}

int elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *ret)
{
	return stored_bytes(file, address, ret) ? 0 : -EFAULT;
}

int elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *ret)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_LOAD && offset >= segment->p_offset &&
		    offset - segment->p_offset < segment->p_filesz) {
			*ret = segment->p_vaddr + (offset - segment->p_offset);
			return 0;
		}
	}
	return -EFAULT;
}

ssize_t elf_file_read_some(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset = 0;
	uint64_t stored = stored_bytes(file, address, &offset);
	ssize_t got;

	if (!stored)
		return -EFAULT;
	got = pread(file->fd, buffer, MIN(size, stored), (off_t)offset);
	return got < 0 ? -errno : got;
}

int elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = elf_file_read_some(file, address, buffer, size);

	if (got < 0)
		return (int)got;
	return (size_t)got == size ? 0 : -EFAULT;
}

static const void *load_table(struct elf_file *file, uint64_t address, uint64_t size, Elf_Type type)
{
	uint64_t offset = 0;
	const Elf_Data *data;

	if (!address || !size || size > TABLE_SIZE_LIMIT || stored_bytes(file, address, &offset) < size)
		return NULL;
	data = elf_getdata_rawchunk(file->elf, (int64_t)offset, size, type);
	return data ? data->d_buf : NULL;
}

static uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
	for (size_t i = 0; i < file->dynamic_count && file->dynamic[i].d_tag != DT_NULL; i++)
		if (file->dynamic[i].d_tag == tag)
			return file->dynamic[i].d_un.d_val;
	return 0;
}

/* Counts the symbols from the GNU hash table: the last symbol ends the chain of the highest bucket. */
static size_t count_by_gnu_hash(struct elf_file *file, uint64_t table)
{
	struct {
		uint32_t bucket_count, first_hashed, bloom_words, bloom_shift;
	} header;
	uint64_t at, last = 0;
	const uint32_t *buckets;
	uint32_t hash;

	if (elf_file_read(file, table, &header, sizeof(header)) < 0)
		return 0;
	at = table + sizeof(header) + header.bloom_words * sizeof(uint64_t);
	buckets = load_table(file, at, header.bucket_count * sizeof(hash), ELF_T_WORD);
	for (size_t i = 0; buckets && i < header.bucket_count; i++)
		last = MAX(last, buckets[i]);
	if (last < header.first_hashed)
		return header.first_hashed;
	at += (header.bucket_count + last - header.first_hashed) * sizeof(hash);
	for (size_t i = 0; i < HASH_CHAIN_LIMIT; i++)
		if (elf_file_read(file, at + i * sizeof(hash), &hash, sizeof(hash)) < 0 || hash & 1)
			return last + i + 1;
	return 0;
}

/* Section headers are optional, but are tried before the GNU hash table, which does not count the imports of
 * a file that has no exports. */
static size_t count_symbols(struct elf_file *file)
{
	uint64_t hash = dynamic_value(file, DT_HASH);
	uint32_t count;
	GElf_Shdr header;

	if (hash && elf_file_read(file, hash + sizeof(count), &count, sizeof(count)) == 0)
		return count;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
			return header.sh_size / sizeof(Elf64_Sym);
	return count_by_gnu_hash(file, dynamic_value(file, DT_GNU_HASH));
}

static int load_symbols(struct elf_file *file, const Elf64_Phdr *dynamic)
{
	file->dynamic = load_table(file, dynamic->p_vaddr, dynamic->p_filesz, ELF_T_DYN);
	if (!file->dynamic)
		return -ENOEXEC;
	file->dynamic_count = dynamic->p_filesz / sizeof(Elf64_Dyn);
	file->symbol_count = count_symbols(file);
	if (!file->symbol_count)
		return 0;
	file->symbols = load_table(file, dynamic_value(file, DT_SYMTAB),
	                           file->symbol_count * sizeof(Elf64_Sym), ELF_T_SYM);
	file->names_size = dynamic_value(file, DT_STRSZ);
	file->names = load_table(file, dynamic_value(file, DT_STRTAB), file->names_size, ELF_T_BYTE);
	return file->symbols && file->names && !file->names[file->names_size - 1] ? 0 : -ENOEXEC;
}

int elf_file_open(int fd, struct elf_file **ret)
{
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	Elf64_Ehdr header;
	int r = elf_header_read(fd, &header);

	if (r < 0)
		return r;
	file = calloc(1, sizeof(*file));
	if (!file)
		return -ENOMEM;
	elf_version(EV_CURRENT);
	file->fd = fd;
	file->arch = arch_of_elf_machine(header.e_machine);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	file->segments = elf64_getphdr(file->elf);
	if (!file->segments || elf_getphdrnum(file->elf, &file->segment_count) < 0)
		return -ENOEXEC;
	for (size_t i = 0; i < file->segment_count && !file->dynamic; i++) {
		r = file->segments[i].p_type == PT_DYNAMIC ? load_symbols(file, &file->segments[i]) : 0;
		if (r < 0)
			return r;
	}
	*ret = take(file);
	return 0;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file);
}

const char *elf_file_symbol_name(const struct elf_file *file, size_t index)
{
	if (index >= file->symbol_count || file->symbols[index].st_name >= file->names_size)
		return "";
	return file->names + file->symbols[index].st_name;
}

static const Elf64_Sym *find_symbol(const struct elf_file *file, const char *name, bool defined)
{
	for (size_t i = 1; i < file->symbol_count; i++) {
		const char *candidate = elf_file_symbol_name(file, i);

		if (candidate[0] == name[0] && (file->symbols[i].st_shndx != SHN_UNDEF) == defined &&
		    strcmp(candidate, name) == 0)
			return &file->symbols[i];
	}
	return NULL;
}

const Elf64_Sym *elf_file_export(const struct elf_file *file, const char *name)
{
	return find_symbol(file, name, true);
}

bool elf_file_imports(const struct elf_file *file, const char *name)
{
	return find_symbol(file, name, false);
}

const Elf64_Rela *elf_file_relocations(struct elf_file *file, size_t *ret_count)
{
	uint64_t size = dynamic_value(file, DT_RELASZ);
	const Elf64_Rela *relocations = load_table(file, dynamic_value(file, DT_RELA), size, ELF_T_RELA);

	*ret_count = relocations ? size / sizeof(*relocations) : 0;
	return relocations;
}
