#include "target/target.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/text.h"
#include "target/guard.h"
#include "target/live/proc_text.h"

/* Room for half a million mappings. */
enum {
	LARGEST_PROC_FILE = 64 << 20
};

struct file_request {
	char path[96];
	char *text;
	size_t size;
};

struct memory_request {
	int tid;
	uint64_t address;
	size_t size;
	void *bytes;
};

int target_peek(int tid, uint64_t address, void *buffer, size_t size)
{
	/* Unlike /proc/PID/mem, this call refuses to touch a device's registers. */
	struct iovec local = {buffer, size}, remote = {(void *)address, size};
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	if (got < 0 && errno != EFAULT && errno != ESRCH)
		guard_note_failure(-errno);
	return got < 0 ? -errno : (size_t)got == size ? 0 : -EFAULT;
}

int target_peek_link(struct arena *arena, const char *path, const char **ret)
{
	char link[PATH_MAX];
	ssize_t length = readlink(path, link, sizeof(link));

	if (length < 0)
		return -errno;
	*ret = arena_strndup(arena, link, length);
	return 0;
}

static int read_file(struct arena *arena, void *arguments)
{
	struct file_request *request = arguments;

	return file_read(arena, request->path, LARGEST_PROC_FILE, &request->text, &request->size);
}

static int read_link(struct arena *arena, void *arguments)
{
	struct file_request *request = arguments;

	return target_peek_link(arena, request->path, (const char **)&request->text);
}

static int read_memory(struct arena *arena, void *arguments)
{
	struct memory_request *request = arguments;

	request->bytes = arena_alloc(arena, request->size);
	return target_peek(request->tid, request->address, request->bytes, request->size);
}

static int request_file(struct target target, const char *name, guarded_work work, struct arena *arena,
                        struct file_request *request)
{
	snprintf(request->path, sizeof(request->path), "/proc/%d/%s", target.tid, name);
	return guard_run(target.pid, work, request, sizeof(*request), arena);
}

int target_read_file(struct target target, const char *name, struct arena *arena, char **ret,
                     size_t *ret_size)
{
	struct file_request request = {};
	int r = request_file(target, name, read_file, arena, &request);

	*ret = request.text;
	if (ret_size)
		*ret_size = request.size;
	return r;
}

int target_read_link(struct target target, const char *name, struct arena *arena, const char **ret)
{
	struct file_request request = {};
	int r = request_file(target, name, read_link, arena, &request);

	*ret = request.text;
	return r;
}

int target_read_maps(struct target target, struct arena *arena, mapping_vec *ret)
{
	char *text;
	int r = target_read_file(target, "maps", arena, &text, NULL);

	if (r < 0)
		return r;
	*ret = proc_parse_maps(arena, text);
	return ret->count ? 0 : -ESRCH;
}

int target_read_memory(struct target target, uint64_t address, void *buffer, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	struct memory_request request = {target.tid, address, size, NULL};
	int r = guard_run(target.pid, read_memory, &request, sizeof(request), &arena);

	if (r == 0)
		memcpy(buffer, request.bytes, size);
	return r;
}

int target_open_in_root(struct target target, const char *path)
{
	char root[32];

	snprintf(root, sizeof(root), "/proc/%d/root", target.tid);
	return guard_open(target.pid, path, root);
}

int target_open_mapping(struct target target, const struct mapping *mapping)
{
	cleanup(arena_free) struct arena arena = {};
	const char *path = arena_printf(&arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, target.tid,
	                                mapping->start, mapping->end);
	int fd = guard_open(target.pid, path, NULL);
	struct stat status;

	if (fd >= 0 || fd == -ETIMEDOUT || mapping->deleted)
		return fd;
	/* map_files takes CAP_SYS_ADMIN, and old kernels lack it. The path serves if it is
	 * still that file. */
	fd = guard_open(target.pid, arena_printf(&arena, "/proc/%d/root%s", target.tid, mapping->path), NULL);
	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == mapping->inode))
		return fd;
	close(fd);
	return -ESTALE;
}

const struct mapping *target_find_libc(const mapping_vec *mappings)
{
	const struct mapping *first = NULL, *found = NULL;

	/* dlmopen() maps further copies, at lower addresses than the one that the program started with. */
	vec_foreach(mapping, mappings) {
		if (mapping->offset == 0 && mapping->inode && module_is_libc(mapping->path))
			first = mapping;
		if (first && mapping->executable && mapping->inode == first->inode)
			found = first;
	}
	return found;
}
