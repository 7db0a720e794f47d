#include "elf/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/table.h"
#include "base/text.h"
#include "elf/sections.h"

/* Limits on compilation units and line tables, which take many times more memory in
 * libdw than in the file. */
enum {
	MOST_UNITS = 1 << 16,
	LARGEST_LINE_TABLE = 2 << 20,
	BYTES_PER_LINE = 48,
};

struct source_lines {
	Elf *elf;
	Dwarf *dwarf;
	uint64_t size;
	struct arena arena;
	struct table parsed_units;
};

static bool leads_to_lines(const char *name)
{
	return text_in(text_after(name, ".debug_"), "info", "abbrev", "aranges", "line", "line_str", "str",
	               "str_offsets", "addr", "ranges", "rnglists");
}

/* Hides the sections that line lookup does not need, because libdw decompresses every debug section that it
 * sees, and opens whatever file .gnu_debugaltlink names. Returns the size of the sections that are left. */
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

/* libdw finds sections by name, whatever their type, so a debug section of an unusual type
 * would bypass hide_other_sections(). */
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

static bool has_too_many_units(Dwarf *dwarf)
{
	Dwarf_Off at = 0;
	size_t count = 0;

	while (count <= MOST_UNITS && dwarf_nextcu(dwarf, at, &at, NULL, NULL, NULL, NULL) == 0)
		count++;
	return count > MOST_UNITS;
}

/* libdw would read an unterminated string past the end of its section. The bytes are our own copy, so
 * they can be changed. */
static void terminate_strings(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = sections_name(elf, elf64_getshdr(section));
		Elf_Data *data =
			text_in(name, ".debug_str", ".debug_line_str") ? elf_getdata(section, NULL) : NULL;

		if (data && data->d_buf && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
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
	/* libdw's default handler exits with status 1, which for hangsnoop means a suspected hang. */
	if (dwarf)
		dwarf_new_oom_handler(dwarf, out_of_memory);
	if (!dwarf || has_too_many_units(dwarf)) {
		dwarf_end(dwarf);
		return NULL;
	}
	terminate_strings(elf);
	lines = must(malloc(sizeof(*lines)));
	*lines = (struct source_lines){.elf = take(elf), .dwarf = dwarf, .size = size};
	return lines;
}

void source_lines_close(struct source_lines *lines)
{
	dwarf_end(lines->dwarf);
	elf_end(lines->elf);
	arena_free(&lines->arena);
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
	/* clang writes no .debug_aranges index, so search the units one by one. */
	for (Dwarf_Off at = 0, next;
	     dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at; at = next)
		if (dwarf_offdie(dwarf, at + header_size, ret) && dwarf_haspc(ret, address) > 0)
			return true;
	return false;
}

static bool parse_line_table(struct source_lines *lines, Dwarf_Die *unit)
{
	const Elf_Data *tables = elf_getdata(sections_find(lines->elf, ".debug_line"), NULL);
	Dwarf_Attribute attribute;
	Dwarf_Lines *rows;
	Dwarf_Word at;
	uint32_t length;
	size_t count;

	if (!tables || tables->d_size < sizeof(length) ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &at) != 0 ||
	    at > tables->d_size - sizeof(length))
		return false;
	if (table_get_number(&lines->parsed_units, at))
		return true;
	memcpy(&length, (const uint8_t *)tables->d_buf + at, sizeof(length));
	if (length > LARGEST_LINE_TABLE || lines->size > 2 * SECTION_SIZE_LIMIT ||
	    dwarf_getsrclines(unit, &rows, &count) != 0)
		return false;
	lines->size += count * BYTES_PER_LINE;
	table_set_number(&lines->arena, &lines->parsed_units, at, rows);
	return true;
}

const char *source_lines_find(struct source_lines *lines, uint64_t address, int *ret_line)
{
	Dwarf_Die unit;
	Dwarf_Line *line;

	if (!find_unit(lines->dwarf, address, &unit) || !parse_line_table(lines, &unit))
		return NULL;
	line = dwarf_getsrc_die(&unit, address);
	return line && dwarf_lineno(line, ret_line) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
}
