#include "elf/core_file.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "elf/core_notes.h"
#include "elf/sections.h"

enum {
	MOST_SEGMENTS = 1 << 19,
	SMALLEST_PAGE = 4096
};

/* What people are given in place of a core. */
static const char *explain_other_format(struct arena *arena, const void *start)
{
	static const struct {
		const char *magic, *remedy;
	} formats[] = {
		{"\x28\xb5\x2f\xfd", "`zstd -d`"},
		{"\x04\x22\x4d\x18", "`lz4 -d`"},
		{"\xfd\x37\x7a\x58", "`xz -d`"},
		{"\x1f\x8b", "`gunzip`"},
		{"BZh", "`bunzip2`"},
		{"ProblemType:", "`apport-unpack`"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (memcmp(start, formats[i].magic, strlen(formats[i].magic)) == 0)
			return arena_printf(arena,
			                    "it is compressed: unpack it with %s, or get the core with "
			                    "`coredumpctl dump -o FILE`",
			                    formats[i].remedy);
	return "it is not an ELF core file: make one with `gcore PID` or `coredumpctl dump -o FILE`";
}

/* libelf allocates memory for every section that a file claims. A large count is kept in the first one. */
static bool claims_too_many_sections(int fd, const Elf64_Ehdr *header)
{
	Elf64_Shdr first = {};

	return header->e_shoff && !header->e_shnum &&
	       pread(fd, &first, sizeof(first), (off_t)header->e_shoff) > 0 && first.sh_size > MOST_SEGMENTS;
}

static const char *check_header(struct core_file *core)
{
	Elf64_Ehdr header = {};
	ssize_t got = pread(core->fd, &header, sizeof(header), 0);

	if (got <= 0)
		return got ? strerror(errno) : "it is empty: see `ulimit -c`, and whether the disk was full";
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return explain_other_format(&core->arena, &header);
	if (got != sizeof(header))
		return "it is cut off inside its header";
	if (header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_type != ET_CORE)
		return "it is a program or a library, and not a core file";
	if (header.e_ident[EI_CLASS] == ELFCLASS32)
		return "it is of a 32-bit process, and only 64-bit cores are read";
	core->arch = header.e_ident[EI_DATA] == ELFDATA2LSB ? arch_of_elf_machine(header.e_machine) : NULL;
	if (!core->arch)
		return "it is from another processor than x86-64 and arm64";
	return claims_too_many_sections(core->fd, &header) ? "its header is damaged" : NULL;
}

static int compare_segments(const void *left, const void *right)
{
	const struct core_segment *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void drop_overlaps(struct core_file *core)
{
	size_t kept = 0;

	vec_sort(&core->segments, compare_segments);
	vec_foreach(segment, &core->segments)
		if (!kept || segment->start >= core->segments.items[kept - 1].end)
			core->segments.items[kept++] = *segment;
	if (kept < core->segments.count)
		core->damage = core->damage ?: "two of its segments overlap";
	core->segments.count = kept;
}

static void add_segment(struct core_file *core, const GElf_Phdr *header, GElf_Phdr *notes)
{
	if (header->p_offset > INT64_MAX / 2 || header->p_filesz > INT64_MAX / 2 ||
	    (header->p_type != PT_LOAD && header->p_type != PT_NOTE && header->p_type < PT_LOOS) ||
	    (header->p_type == PT_LOAD &&
	     (header->p_vaddr + header->p_memsz <= header->p_vaddr || header->p_filesz > header->p_memsz))) {
		core->damage = core->damage ?: "its table of segments has an impossible entry";
		return;
	}
	if (header->p_filesz)
		core->full_size = MAX(core->full_size, header->p_offset + header->p_filesz);
	if (header->p_type == PT_NOTE && !notes->p_type)
		*notes = *header;
	else if (header->p_type == PT_LOAD)
		vec_push(&core->arena, &core->segments,
		         (struct core_segment){header->p_vaddr, header->p_vaddr + header->p_memsz,
		                               header->p_offset, header->p_filesz, header->p_flags & PF_W,
		                               header->p_flags & PF_X});
}

static const char *read_segments(struct core_file *core, GElf_Phdr *notes)
{
	cleanup(elf_endp) Elf *elf = NULL;
	GElf_Phdr header;
	size_t count = 0;

	errno = 0;
	elf_version(EV_CURRENT);
	elf = elf_begin(core->fd, ELF_C_READ, NULL);
	if (elf_getphdrnum(elf, &count) == 0 && count > MOST_SEGMENTS)
		return arena_printf(&core->arena, "it claims more than %d mappings", MOST_SEGMENTS);
	if (!count || !gelf_getphdr(elf, 0, &header))
		return file_read_failure() ? strerror(errno) : "its table of segments is cut off or damaged";
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++)
		add_segment(core, &header, notes);
	drop_overlaps(core);
	return NULL;
}

static const char *explain_no_threads(struct core_file *core, const GElf_Phdr *notes)
{
	if (notes->p_offset + notes->p_filesz > core->size)
		return arena_printf(&core->arena,
		                    "it is cut off after %" PRIu64 " of %" PRIu64
		                    " bytes, before the registers of any thread%s",
		                    core->size, core->full_size,
		                    notes->p_offset + notes->p_filesz == core->full_size
		                            ? ", which gcore writes last"
		                            : "");
	return arena_printf(&core->arena, "it has the registers of no thread%s%s",
	                    core->damage ? ", as " : "", core->damage ?: "");
}

const char *core_file_open(struct core_file *core, int fd)
{
	GElf_Phdr notes = {};
	const char *problem;
	struct stat status;

	*core = (struct core_file){.fd = fd, .page_size = SMALLEST_PAGE};
	if (fstat(fd, &status) < 0)
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? "it is a folder"
		                               : "it is not a regular file: save it first, as `coredumpctl "
		                                 "dump -o FILE` does";
	core->size = status.st_size;
	core->modified = MIN(MAX(status.st_mtime, 1), LATEST_WALL_TIME / SECOND) * SECOND;
	problem = check_header(core) ?: read_segments(core, &notes);
	if (problem)
		return problem;
	core_notes_read(core, notes.p_offset, notes.p_filesz);
	return core->threads.count ? NULL : explain_no_threads(core, &notes);
}

void core_file_close(struct core_file *core)
{
	closep(&core->fd);
	arena_free(&core->arena);
}

static int compare_with_segment(const void *address, const void *item)
{
	const struct core_segment *segment = item;

	return (*(const uint64_t *)address >= segment->end) - (*(const uint64_t *)address < segment->start);
}

const struct core_segment *core_file_segment_at(const struct core_file *core, uint64_t address)
{
	return core->segments.count ? bsearch(&address, core->segments.items, core->segments.count,
	                                      sizeof(struct core_segment), compare_with_segment)
	                            : NULL;
}

ssize_t core_file_read(const struct core_file *core, uint64_t address, void *buffer, size_t size)
{
	const struct core_segment *segment = core_file_segment_at(core, address);
	uint64_t into = segment ? address - segment->start : 0;
	ssize_t got;

	if (!segment || into >= segment->saved)
		return 0;
	got = pread(core->fd, buffer, MIN(size, segment->saved - into), (off_t)(segment->offset + into));
	return got < 0 ? -errno : got;
}
