#include "elf/sections.h"

#include <elfutils/libdwelf.h>
#include <sys/mman.h>

#include "elf/elf_header.h"

enum {
	MOST_SECTIONS = 4096,

	LARGEST_NOTES = 1 << 20,
	LONGEST_BUILD_ID = 64,
};

static void hide_large_sections(Elf *elf)
{
	uint64_t notes = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf64_Shdr *header = elf64_getshdr(section);

		if (!header)
			return;
		if (header->sh_type == SHT_NOTE)
			notes += MIN(header->sh_size, SECTION_SIZE_LIMIT);
		/* Compressed tables are hidden too: libelf would decompress a string table by
		 * itself, to any size. */
		if (header->sh_size > SECTION_SIZE_LIMIT ||
		    (header->sh_type == SHT_NOTE && notes > LARGEST_NOTES) ||
		    (header->sh_flags & SHF_COMPRESSED && header->sh_type != SHT_PROGBITS))
			header->sh_type = SHT_NOBITS;
	}
}

Elf *sections_open(int fd)
{
	cleanup(elf_endp) Elf *elf = NULL;
	Elf64_Ehdr header;

	if (elf_header_read(fd, &header) < 0 || header.e_shnum > MOST_SECTIONS)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) != ELF_K_ELF)
		return NULL;
	hide_large_sections(elf);
	return take(elf);
}

const char *sections_name(Elf *elf, const Elf64_Shdr *header)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL) ?: "";
}

Elf_Scn *sections_find(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_type != SHT_NOBITS && strcmp(sections_name(elf, header), name) == 0)
			return section;
	}
	return NULL;
}

const char *elf_build_id(Elf *elf, struct arena *arena)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	char *text;

	if (size < 2 || size > LONGEST_BUILD_ID)
		return NULL;
	text = arena_alloc(arena, 2 * size + 1);
	for (ssize_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

const char *sections_build_id(Elf *elf, struct arena *arena)
{
	/* In a file without sections, libdw would read the note segments instead, however large they are. */
	return elf_nextscn(elf, NULL) ? elf_build_id(elf, arena) : NULL;
}

int sections_memory_file(const void *bytes, size_t size)
{
	int fd = memfd_create("elf", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -ENOMEM;
}
