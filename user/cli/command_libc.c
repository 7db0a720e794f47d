/* Only a program's own loader knows which libc it will get, so that loader is asked, as ldd does. */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/guard.h"
#include "base/text.h"
#include "cli/command.h"
#include "elf/elf_file.h"

enum {
	LONGEST_FIRST_LINE = 256
};

static const char *search_path(struct arena *arena, const char *program)
{
	char *folders = arena_strdup(arena, getenv("PATH") ?: "/bin:/usr/bin");

	if (strchr(program, '/'))
		return program;
	for (const char *folder; (folder = strsep(&folders, ":"));) {
		const char *path = arena_printf(arena, "%s/%s", *folder ? folder : ".", program);

		if (access(path, X_OK) == 0)
			return path;
	}
	return program;
}

static const char *past_script(struct arena *arena, const char *path)
{
	cleanup(closep) int fd = guard_open(0, path, NULL);
	char *line = arena_alloc(arena, LONGEST_FIRST_LINE + 1);

	if (fd < 0 || read(fd, line, LONGEST_FIRST_LINE) < 0 || !text_after(line, "#!"))
		return path;
	line += 2 + strspn(line + 2, " \t");
	return strsep(&line, " \t\n");
}

static const char *loader_of(struct arena *arena, const char *path)
{
	cleanup(closep) int fd = guard_open(0, path, NULL);
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	char *loader = arena_alloc(arena, PATH_MAX + 1);
	const Elf64_Phdr *segments;
	size_t count;

	if (fd < 0 || elf_file_open(fd, &file) < 0)
		return NULL;
	segments = elf_file_segments(file, &count);
	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_INTERP &&
		    pread(fd, loader, PATH_MAX, (off_t)segments[i].p_offset) > 0)
			return text_after(path_name(loader), "ld-") ? loader : NULL;
	return NULL;
}

/* "\tlibc.so.6 => /lib/libc.so.6 (0x7f...)" */
static const char *find_in_listing(struct arena *arena, FILE *listing)
{
	const char *found = NULL;
	char line[PATH_MAX];

	while (fgets(line, sizeof(line), listing)) {
		const char *path = text_after(line, "\tlibc.so.6 => "),
			   *end = path ? strrchr(path, '(') : NULL;

		if (end && end > path)
			found = arena_strndup(arena, path, end - 1 - path);
	}
	return found;
}

const char *command_find_libc(struct arena *arena, const char *program)
{
	const char *path = past_script(arena, search_path(arena, program)), *found;
	const char *argv[] = {loader_of(arena, path), "--list", path, NULL};
	cleanup(fclosep) FILE *listing = NULL;
	posix_spawn_file_actions_t actions;
	int ends[2], pid, r;

	if (!argv[0] || pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	listing = must(fdopen(ends[0], "r"));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	r = posix_spawn(&pid, argv[0], &actions, NULL, (char **)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (r)
		return NULL;
	found = find_in_listing(arena, listing);
	waitpid(pid, NULL, 0);
	return found;
}
