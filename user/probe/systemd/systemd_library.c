#include "probe/systemd/systemd_library.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "systemd/job_layout.h"
#include "target/live/proc_text.h"

enum {
	MOST_MAPS_BYTES = 16 << 20
};

static const struct mapping *find_code(const mapping_vec *mappings, const char *name_prefix)
{
	vec_foreach(mapping, mappings)
		if (mapping->executable && text_after(path_name(mapping->path), name_prefix))
			return mapping;
	return NULL;
}

static void refuse(struct arena *arena, struct systemd_library *library, const char *path, int error)
{
	library->why_not = arena_printf(arena, "cannot read %s: %s", path, strerror(-error));
	if (error == -EACCES || error == -EPERM)
		library->remedy = "run as root, or with CAP_SYS_PTRACE and CAP_SYS_ADMIN";
}

static bool add_site(struct arena *arena, const struct elf_file *file, const char *function,
                     struct systemd_library *library)
{
	const Elf64_Sym *symbol = elf_file_export(file, function);
	struct systemd_site site = {.function = function};

	if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
	    elf_file_offset_of(file, symbol->st_value, &site.offset) < 0)
		return false;
	vec_push(arena, &library->sites, site);
	return true;
}

/* Returns what is missing, or NULL. */
static const char *locate_jobs(struct arena *arena, struct elf_file *file, struct systemd_library *library)
{
	static const char *const functions[] = {SYSTEMD_JOB_SITES};

	if (systemd_layout_find(file, &library->layout) < 0)
		return "D-Bus tables that give the layout of jobs and units";
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!add_site(arena, file, functions[i], library)) {
			library->sites.count = 0;
			return functions[i];
		}
	return NULL;
}

static void examine(struct arena *arena, const struct mapping *code, bool has_jobs,
                    struct systemd_library *library)
{
	const char *path =
		arena_printf(arena, "/proc/1/map_files/%" PRIx64 "-%" PRIx64, code->start, code->end);
	cleanup(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	int r = fd < 0 ? -errno : elf_file_open(fd, &file);
	const char *missing;

	library->device = code->device;
	library->inode = code->inode;
	library->path = path;
	if (r < 0)
		refuse(arena, library, code->path, r);
	else if (!has_jobs)
		add_site(arena, file, SYSTEMD_REPLY_SITE, library);
	else if ((missing = locate_jobs(arena, file, library)))
		library->why_not = arena_printf(arena, "%s has no %s", code->path, missing);
}

struct systemd_library systemd_library_examine(struct arena *arena)
{
	struct systemd_library library = {};
	const struct mapping *core, *code;
	mapping_vec mappings;
	char *text;
	int r = file_read(arena, "/proc/1/maps", MOST_MAPS_BYTES, &text, NULL);

	if (r < 0) {
		refuse(arena, &library, "/proc/1/maps", r);
		return library;
	}
	mappings = proc_parse_maps(arena, text);
	core = find_code(&mappings, "libsystemd-core");
	code = core ?: find_code(&mappings, "libsystemd-shared");
	if (!core) {
		library.why_not = "PID 1 has no libsystemd-core, so it exports no job function";
		library.remedy = "use systemd 251 or later";
	}
	if (code)
		examine(arena, code, core, &library);
	return library;
}
