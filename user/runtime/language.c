/* Recognises a process's language. */
#include "runtime/language.h"

#include "base/file.h"
#include "base/text.h"
#include "runtime/reading_job.h"

const struct mapping *language_find_module(const struct language_search *search, const char *prefix)
{
	vec_foreach(mapping, &search->target->mappings)
		if (mapping->inode && !mapping->offset && !mapping->shared &&
		    text_after(path_name(mapping->path), prefix))
			return mapping;
	return NULL;
}

/* What to add to an address in the file, whose first mapping this is. */
static uint64_t module_bias(const struct elf_file *file, const struct mapping *module)
{
	uint64_t base = 0;

	elf_file_address_of(file, 0, &base);
	return module->start - base;
}

int language_find_exports(const struct language_search *search, const struct mapping *module,
                          const char *const *names, uint64_t *ret_addresses)
{
	cleanup(closep) int fd = target_open_mapping(search->target, module);
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	int r;

	if (fd < 0)
		return fd;
	errno = 0;
	r = elf_file_open(fd, &file);
	for (size_t i = 0; names[i]; i++) {
		const Elf64_Sym *symbol = r == 0 ? elf_file_export(file, names[i]) : NULL;

		ret_addresses[i] = symbol ? symbol->st_value + module_bias(file, module) : 0;
	}
	return file_read_failure() ?: r == -ENOEXEC || r == -EPROTONOSUPPORT || r == -EOPNOTSUPP ? 0 : r;
}

static int find_by_name(struct language_search *search, const char *library, const char *program)
{
	const char *rest = search->program ? text_after(path_name(search->program->path), program) : NULL;

	search->module = language_find_module(search, library);
	if (!search->module && rest && (text_is(rest, "js") || !rest[strspn(rest, "0123456789.")]))
		search->module = search->program;
	return search->module != NULL;
}

static int find_node(struct language_search *search)
{
	return find_by_name(search, "libnode.", "node");
}

static int find_ruby(struct language_search *search)
{
	return find_by_name(search, "libruby", "ruby");
}

/* A process gets the first that it has. Go is last, since only the program's file shows it. */
static const struct language_runtime *const runtimes[] = {
	&hotspot_runtime, &cpython_runtime,
	&(const struct language_runtime){LANGUAGE_NODE, .find = find_node},
	&(const struct language_runtime){LANGUAGE_RUBY, .find = find_ruby}, &go_runtime};

const struct language_runtime *language_runtime_of(enum language language)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->language == language)
			return runtimes[i];
	return NULL;
}

/* It need not be the lowest mapping: a JVM maps its archives below its program. */
static int find_program(struct language_search *search, struct arena *arena)
{
	const char *path;
	int r = target_read_link(search->target, "exe", arena, &path);

	vec_foreach(mapping, &search->target->mappings) {
		const char *rest = r == 0 && mapping->inode ? text_after(path, mapping->path) : NULL;

		if (!search->program && text_in(rest, "", " (deleted)"))
			search->program = mapping;
	}
	return r;
}

static int learn(const struct language_runtime *runtime, struct language_search *search, struct arena *arena,
                 struct process_language *ret)
{
	int r = 0;

	ret->language = runtime->language;
	ret->module = arena_strdup(arena, search->module->path);
	if (!runtime->learn)
		ret->problem = "its own locks and frames are not read";
	else if (search->process->is_32_bit)
		ret->problem = "a 32-bit build is not read";
	else
		r = reading_job_learn(runtime, search->target, search->process, search->layout, arena, ret);
	if (r == 0 && !ret->problem)
		ret->layout = arena_copy(arena, search->layout, runtime->layout_size);
	return r;
}

int language_find(struct target *target, const struct process *process, struct arena *arena,
                  struct process_language *ret)
{
	cleanup(arena_free) struct arena scratch = {};
	struct language_search search = {target, .process = process};
	int r = target_read_mappings(target) ?: find_program(&search, &scratch);

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(runtimes); i++) {
		search.layout = arena_alloc(&scratch, runtimes[i]->layout_size);
		r = runtimes[i]->find(&search);
		if (r > 0)
			return learn(runtimes[i], &search, arena, ret);
	}
	return r;
}
