#include "binary/source_lines.h"

#include <elfutils/libdw.h>

#include "base/text.h"
#include "binary/sections.h"

struct source_lines {
	Elf *elf;
	Dwarf *dwarf;
	uint64_t size;
};

static bool leads_to_lines(const char *name)
{
	return text_in(text_after(name, ".debug_"), "info", "abbrev", "aranges", "line", "line_str", "str",
	               "str_offsets", "addr", "ranges", "rnglists");
}

/* libdw inflates every debug section that it sees, and opens whatever file .gnu_debugaltlink names. Returns
 * the size of those that are left. */
static uint64_t hide_other_sections(Elf *elf)
{
	uint64_t total = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf64_Shdr *header = elf64_getshdr(section);
		const Elf64_Chdr *compressed;

		if (!header || header->sh_type != SHT_PROGBITS)
			continue;
		if (!leads_to_lines(sections_name(elf, header))) {
			header->sh_type = SHT_NOBITS;
			continue;
		}
		total += header->sh_size;
		if (total > SECTION_SIZE_LIMIT)
			break;
		compressed = elf64_getchdr(section);
		if (compressed)
			total += MIN(compressed->ch_size, SECTION_SIZE_LIMIT);
	}
	return total;
}

/* libdw goes by a section's name, whatever its type. */
static bool has_disguised_dwarf(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_type != SHT_PROGBITS && header->sh_type != SHT_NOBITS &&
		    strstr(sections_name(elf, header), "debug"))
			return true;
	}
	return false;
}

struct source_lines *source_lines_open(int fd)
{
	cleanup(elf_endp) Elf *elf = sections_open(fd);
	struct source_lines *lines;
	Dwarf *dwarf;
	uint64_t size;

	if (!elf || !sections_find(elf, ".debug_line") || has_disguised_dwarf(elf))
		return NULL;
	size = hide_other_sections(elf);
	dwarf = size > SECTION_SIZE_LIMIT ? NULL : dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!dwarf)
		return NULL;
	lines = must(malloc(sizeof(*lines)));
	*lines = (struct source_lines){take(elf), dwarf, size};
	return lines;
}

void source_lines_close(struct source_lines *lines)
{
	dwarf_end(lines->dwarf);
	elf_end(lines->elf);
	free(lines);
}

uint64_t source_lines_size(const struct source_lines *lines)
{
	return lines->size;
}

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *ret)
{
	size_t header_size;

	if (dwarf_addrdie(dwarf, address, ret))
		return true;
	/* clang writes no index of addresses. */
	for (Dwarf_Off at = 0, next;
	     dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at; at = next)
		if (dwarf_offdie(dwarf, at + header_size, ret) && dwarf_haspc(ret, address) > 0)
			return true;
	return false;
}

const char *source_lines_find(struct source_lines *lines, uint64_t address, int *ret_line)
{
	Dwarf_Die unit;
	Dwarf_Line *line = find_unit(lines->dwarf, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;

	return line && dwarf_lineno(line, ret_line) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
}
