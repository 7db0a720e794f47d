#include "unwind/module.h"

#include <sys/stat.h>

#include "base/text.h"
#include "elf/source_lines.h"
#include "unwind/cfi.h"
#include "unwind/debug_file.h"

enum {
	CACHED_MODULES = 32,
	LARGEST_VDSO = 256 << 10,
	MOST_DECODED_BYTES = 16 << 10,
};

/* The limit on the memory of cached modules that are not in use. Without it a few large
 * programs would add up. */
#define CACHED_BYTES ((uint64_t)16 << 20)

/* Most recently used first. Each entry counts as a user. */
static struct module *cache[CACHED_MODULES];
static size_t cached;

static struct module_file file_open(int fd)
{
	return (struct module_file){fd, fd < 0 ? NULL : sections_open(fd)};
}

static void file_close(struct module_file *file)
{
	elf_end(file->elf);
	closep(&file->fd);
}

static bool add_full_table(struct module *module, const struct module_file *file)
{
	return symbols_add(&module->symbols, file->elf, file->fd, SHT_SYMTAB);
}

static void add_debug_files(struct module *module, const struct target *target, const char *path)
{
	Elf *elf = module->file.elf;

	if (!sections_find(elf, ".debug_line"))
		module->debug = file_open(debug_file_open(target, elf, path, module->build_id));
	if (add_full_table(module, &module->file) || add_full_table(module, &module->debug))
		return;
	module->embedded = file_open(debug_file_unpack(elf));
	add_full_table(module, &module->embedded);
}

/* Reads from the file and not from memory, where a uprobe may have changed the code. */
static size_t read_code(const void *file, uint64_t address, void *buffer, size_t size)
{
	const struct module *module = file;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(module->file.elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;
		ssize_t got;

		if (segment.p_type != PT_LOAD || into >= segment.p_filesz)
			continue;
		got = pread(module->file.fd, buffer, MIN(size, segment.p_filesz - into),
		            (off_t)(segment.p_offset + into));
		return MAX(got, 0);
	}
	return 0;
}

static bool is_in_section(const struct module *module, const char *name, uint64_t address)
{
	const Elf64_Shdr *header = elf64_getshdr(sections_find(module->file.elf, name));

	return header && address - header->sh_addr < header->sh_size;
}

static bool is_got_slot(const void *file, uint64_t address)
{
	return is_in_section(file, ".got", address) || is_in_section(file, ".got.plt", address);
}

/* Debug files are optional, so errno is restored after looking for them: it reports only failures to
 * read the module itself. */
static void load(struct module *module, const struct target *target, const char *path)
{
	Elf *elf = module->file.elf;
	int error;

	module->build_id = sections_build_id(elf, &module->arena);
	module->code = (struct code_image){module, read_code, is_got_slot, elf64_getehdr(elf)->e_entry};
	module->cfi = cfi_open(elf, module->arch);
	symbols_add(&module->symbols, elf, module->file.fd, SHT_DYNSYM);
	error = errno;
	add_debug_files(module, target, path);
	errno = error;
}

void module_put(struct module *module)
{
	if (--module->users)
		return;
	if (module->lines)
		source_lines_close(module->lines);
	if (module->cfi)
		cfi_close(module->cfi);
	if (module->segments)
		elf_file_close(module->segments);
	file_close(&module->file);
	file_close(&module->debug);
	file_close(&module->embedded);
	arena_free(&module->arena);
	free(module);
}

static uint64_t footprint(const struct module *module)
{
	uint64_t bytes = module->lines ? source_lines_size(module->lines) : 0;

	for (size_t i = 0; i < module->symbols.count; i++)
		bytes += module->symbols.tables[i].count * sizeof(Elf64_Sym);
	return bytes + (module->cfi ? cfi_size(module->cfi) : 0);
}

/* Drops the least recently used of the idle modules until the rest fit. */
static void trim_cache(uint64_t room)
{
	size_t kept = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < cached; i++) {
		bool idle = cache[i]->users == 1;

		bytes += idle ? footprint(cache[i]) : 0;
		if (idle && bytes >= room)
			module_put(cache[i]);
		else
			cache[kept++] = cache[i];
	}
	cached = kept;
}

void unwinder_flush(void)
{
	trim_cache(0);
}

static struct module *use_cached(size_t index)
{
	struct module *module = cache[index];

	for (size_t i = index; i > 0; i--)
		cache[i] = cache[i - 1];
	cache[0] = module;
	module->users++;
	return module;
}

static int open_vdso(const struct target *target, const struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, LARGEST_VDSO);
	cleanup(freep) void *bytes = must(malloc(size));
	int r = target_read_now(target, &(struct memory_span){mapping->start, bytes, size}, 1);

	return r < 0 ? r : sections_memory_file(bytes, size);
}

static int open_mapped(const struct target *target, const struct mapping *mapping)
{
	if (mapping->inode)
		return target_open_mapping(target, mapping);
	return text_is(mapping->path, "[vdso]") ? open_vdso(target, mapping) : -EBADFD;
}

int module_get(const struct target *target, const struct mapping *mapping, struct module **ret)
{
	cleanup(file_close) struct module_file file = {.fd = open_mapped(target, mapping)};
	struct module_identity identity;
	struct module *module;
	struct stat status;

	if (file.fd < 0 || fstat(file.fd, &status) < 0)
		return MIN(file.fd, 0);
	identity = (struct module_identity){
		status.st_dev, status.st_ino, status.st_size,
		(nsec_t)((uint64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec),
		(nsec_t)((uint64_t)status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec)};
	for (size_t i = 0; i < cached; i++)
		if (memcmp(&cache[i]->identity, &identity, sizeof(identity)) == 0) {
			*ret = use_cached(i);
			return 0;
		}
	file = file_open(file.fd);
	if (!file.elf || elf64_getehdr(file.elf)->e_machine != target->backend->arch->elf_machine)
		return 0;
	trim_cache(CACHED_BYTES);
	if (cached == CACHED_MODULES)
		module_put(cache[--cached]);
	module = must(malloc(sizeof(*module)));
	*module = (struct module){.identity = identity,
	                          .users = 1,
	                          .arch = target->backend->arch,
	                          .file = file,
	                          .debug.fd = -1,
	                          .embedded.fd = -1};
	file = (struct module_file){.fd = -1};
	load(module, target, mapping->path);
	cache[cached] = module;
	*ret = use_cached(cached++);
	return 0;
}

bool module_bias(const struct module *module, const struct mapping *mapping, uint64_t *ret)
{
	GElf_Phdr segment;

	/* The mapping may begin before the segment, by up to a page of any size. */
	for (int i = 0; gelf_getphdr(module->file.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    mapping->offset + (mapping->end - mapping->start) > segment.p_offset &&
		    mapping->offset < segment.p_offset + segment.p_filesz) {
			*ret = mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}

struct code_range module_function_at(struct module *module, uint64_t address)
{
	cleanup(arena_free) struct arena scratch = {};
	struct symbol symbol = symbols_find(&module->symbols, address, STT_FUNC, &scratch);
	struct code_range range = {symbol.start, symbol.start + symbol.size};

	if (symbol.name)
		return range;
	if (!module->segments && elf_file_open(module->file.fd, &module->segments) == 0)
		function_bounds_load(module->segments, &module->arena, &module->bounds);
	return function_bounds_find(&module->bounds, address, &range) == 0 ? range : (struct code_range){};
}

void module_decode(const struct module *module, struct code_range range, struct arena *arena,
                   struct code_function *function)
{
	const struct step_decoder_ops *ops = module->arch->step_decoder;
	uint8_t bytes[MOST_DECODED_BYTES];
	struct step_decoder *decoder;

	if (range.end == range.start || ops->open(&module->code, &decoder) < 0)
		return;
	range.end = range.start +
	            read_code(module, range.start, bytes, MIN(range.end - range.start, sizeof(bytes)));
	ops->decode(decoder, bytes, range, arena, function);
	ops->close(decoder);
}

const char *module_find_line(struct module *module, uint64_t address, int *ret_line)
{
	if (!module->sought_lines)
		module->lines = source_lines_open(module->debug.elf ? module->debug.fd : module->file.fd);
	module->sought_lines = true;
	return module->lines ? source_lines_find(module->lines, address, ret_line) : NULL;
}
