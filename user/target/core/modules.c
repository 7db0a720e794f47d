#include "target/core/modules.h"

#include <sys/stat.h>

#include "base/guard.h"
#include "base/text.h"
#include "elf/sections.h"

enum {
	FIRST_PAGE = 4096
};

/* The fields that locate the sections are cleared: the page does not have those, and `strip` moves them. */
static struct first_page parse_page(struct arena *arena, Elf64_Ehdr *header)
{
	cleanup(elf_endp) Elf *elf = NULL;
	struct first_page page = {};
	GElf_Phdr segment;

	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    (header->e_type != ET_EXEC && header->e_type != ET_DYN))
		return page;
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	page.bytes = arena_copy(arena, header, FIRST_PAGE);
	elf = elf_memory((char *)header, FIRST_PAGE);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			vec_push(arena, &page.loads, segment);
	page.build_id = elf ? elf_build_id(elf, arena) : NULL;
	return page;
}

void core_module_read_saved(const struct module_search *search, struct core_module *module)
{
	uint64_t page[FIRST_PAGE / sizeof(uint64_t)];

	vec_foreach(range, &module->ranges)
		if (!range->offset &&
		    core_file_read(search->core, range->start, page, FIRST_PAGE) == FIRST_PAGE) {
			module->saved = parse_page(search->arena, (Elf64_Ehdr *)page);
			return;
		}
}

/* A core may name any file, and reading some of /proc has effects. Those have no size. */
static struct first_page read_first_page(struct arena *arena, int fd)
{
	uint64_t page[FIRST_PAGE / sizeof(uint64_t)] = {};
	struct stat status;

	if (fstat(fd, &status) < 0 || !status.st_size || pread(fd, page, FIRST_PAGE, 0) <= 0)
		return (struct first_page){};
	return parse_page(arena, (Elf64_Ehdr *)page);
}

/* Whether each of the file's segments begins and ends where one of the module's ranges does. */
static bool has_same_layout(const struct module_search *search, const struct core_module *module,
                            const struct first_page *file)
{
	uint64_t page = search->core->page_size, first = file->loads.items->p_vaddr & -page;
	uint64_t bias = module->ranges.items->start - first;

	vec_foreach(load, &file->loads) {
		uint64_t start = (bias + load->p_vaddr) & -page;
		uint64_t end = (bias + load->p_vaddr + load->p_filesz + page - 1) & -page;
		bool begins = false, ends = false;

		vec_foreach(range, &module->ranges) {
			begins |= range->start == start && range->offset == (load->p_offset & -page);
			ends |= range->end == end;
		}
		if (load->p_filesz && !(begins && ends))
			return false;
	}
	return true;
}

static bool has_same_loads(const struct first_page *a, const struct first_page *b)
{
	bool same = a->loads.count == b->loads.count;

	for (size_t i = 0; same && i < a->loads.count; i++)
		same = a->loads.items[i].p_vaddr == b->loads.items[i].p_vaddr &&
		       a->loads.items[i].p_offset == b->loads.items[i].p_offset;
	return same;
}

/* prelink and patchelf move segments and keep the build id. Without a build id the whole page is compared,
 * which has the size of every segment, and Go's own id. */
static bool matches(const struct module_search *search, const struct core_module *module,
                    const struct first_page *file)
{
	if (!file->loads.count)
		return false;
	if (!module->saved.bytes)
		return !module->deleted && has_same_layout(search, module, file);
	if (!module->saved.build_id)
		return memcmp(module->saved.bytes, file->bytes, FIRST_PAGE) == 0;
	return text_is(module->saved.build_id, file->build_id) && has_same_loads(&module->saved, file);
}

/* A file is also looked for where people put it: on the other side of the /usr merge, or at the top of the
 * folder. Only one that can be checked is taken from there. */
static string_vec list_places(const struct module_search *search, const struct core_module *module)
{
	struct arena *arena = search->arena;
	const char *path = module->path;
	string_vec places = {};

	vec_push(arena, &places, path);
	if (!module->saved.bytes)
		return places;
	vec_push(arena, &places, text_after(path, "/usr/") ? path + 4 : arena_printf(arena, "/usr%s", path));
	if (search->root)
		vec_push(arena, &places, arena_printf(arena, "/%s", path_name(path)));
	return places;
}

static int seek(const struct module_search *search, struct core_module *module)
{
	string_vec places = list_places(search, module);
	int error = -ENOENT;

	vec_foreach(place, &places) {
		int fd = guard_open(search->core->pid, *place, search->root);
		struct first_page page = fd < 0 ? (struct first_page){} : read_first_page(search->arena, fd);

		if (fd >= 0 && matches(search, module, &page)) {
			module->on_disk = page;
			return fd;
		}
		if (error == -ENOENT && fd != -ENOTDIR) {
			error = fd < 0 && fd != -EBADFD ? fd : -ESTALE;
			module->on_disk = page;
		}
		closep(&fd);
	}
	return error;
}

int core_module_open(const struct module_search *search, struct core_module *module)
{
	if (!module->is_sought)
		module->fd = module->path[0] == '/' ? seek(search, module) : -ENOENT;
	module->is_sought = true;
	return module->fd;
}

const Elf64_Phdr *core_module_load_at(const struct module_search *search, struct core_module *module,
                                      uint64_t base, uint64_t address)
{
	const struct first_page *file = module->saved.bytes                     ? &module->saved
	                                : core_module_open(search, module) >= 0 ? &module->on_disk
	                                                                        : NULL;
	uint64_t page = search->core->page_size;
	const Elf64_Phdr *found = NULL;

	if (!file || !file->loads.count)
		return NULL;
	address += (file->loads.items->p_vaddr & -page) - base;
	vec_foreach(load, &file->loads)
		if (address >= (load->p_vaddr & -page) && address < load->p_vaddr + load->p_memsz)
			found = load;
	return found;
}
