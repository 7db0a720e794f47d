#include "elf/symbols.h"

#include "base/text.h"

enum {
	LONGEST_NAME = 511,
	MOST_ALIASES = 64,
};

struct candidate {
	const Elf64_Sym *entry;
	char name[LONGEST_NAME + 1];
};

bool symbols_add(struct symbols *symbols, Elf *elf, int fd, unsigned int section_type)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section), *names;
		const Elf_Data *data;

		if (!header || header->sh_type != section_type)
			continue;
		names = elf64_getshdr(elf_getscn(elf, header->sh_link));
		data = elf_getdata(section, NULL);
		if (!names || !data || !data->d_buf || symbols->count == ARRAY_SIZE(symbols->tables))
			return false;
		symbols->tables[symbols->count++] = (struct symbol_table){
			data->d_buf, data->d_size / sizeof(Elf64_Sym), fd, names->sh_offset, names->sh_size};
		return true;
	}
	return false;
}

/* Strips the prefixes and suffixes that the linker and the optimiser add. Other dots stay: Go and Rust
 * have them in names. */
static void tidy_name(char *name)
{
	static const char *const suffixes[] = {"@",           ".part.",     ".cold",  ".isra.",
	                                       ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
	const char *internal = text_after(name, "__GI_");

	if (internal)
		memmove(name, internal, strlen(internal) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *found = strstr(name, suffixes[i]);
		size_t length = strlen(suffixes[i]);

		if (found && (!text_is(suffixes[i], ".cold") || !found[length] || found[length] == '.'))
			*found = '\0';
	}
}

static bool read_name(const struct symbol_table *table, struct candidate *candidate)
{
	uint64_t at = candidate->entry->st_name;
	ssize_t got;

	if (at >= table->names_size)
		return false;
	got = pread(table->fd, candidate->name, MIN(LONGEST_NAME, table->names_size - at),
	            (off_t)(table->names_offset + at));
	candidate->name[MAX(got, 0)] = '\0';
	tidy_name(candidate->name);
	return candidate->name[0];
}

/* Ranks aliases, and the lowest wins: exported names first, then those with fewer leading underscores, then
 * shorter ones (free, not cfree). */
static size_t obscurity(const struct candidate *candidate)
{
	size_t local = ELF64_ST_BIND(candidate->entry->st_info) == STB_LOCAL;

	return (local * sizeof(candidate->name) + strspn(candidate->name, "_")) * sizeof(candidate->name) +
	       strlen(candidate->name);
}

static bool is_better(const struct candidate *candidate, const struct candidate *best)
{
	if (!best->entry)
		return true;
	if (candidate->entry->st_value != best->entry->st_value)
		return candidate->entry->st_value > best->entry->st_value;
	return obscurity(candidate) < obscurity(best);
}

static bool covers(const Elf64_Sym *entry, uint64_t address, int type)
{
	return address - entry->st_value < entry->st_size && entry->st_value <= address &&
	       ELF64_ST_TYPE(entry->st_info) == type && entry->st_shndx != SHN_UNDEF &&
	       entry->st_shndx != SHN_ABS;
}

/* Callers look up few addresses and cache the answers, so a linear search costs less than sorting would. */
struct symbol symbols_find(const struct symbols *symbols, uint64_t address, int type, struct arena *arena)
{
	struct candidate best = {}, candidate;

	for (const struct symbol_table *table = symbols->tables; table < symbols->tables + symbols->count;
	     table++) {
		for (size_t i = 0, aliases = 0; i < table->count && aliases < MOST_ALIASES; i++) {
			if (!covers(&table->entries[i], address, type))
				continue;
			aliases++;
			candidate.entry = &table->entries[i];
			if (read_name(table, &candidate) && is_better(&candidate, &best))
				best = candidate;
		}
	}
	if (!best.entry)
		return (struct symbol){};
	return (struct symbol){arena_strdup(arena, best.name), best.entry->st_value, best.entry->st_size};
}
