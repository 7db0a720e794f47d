#include "target/live/live.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/guard.h"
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

/* The worker reads into a buffer of its own, since it may finish long after the caller has given up. */
struct memory_request {
	int tid;
	struct iovec remote[MOST_SPANS];
	size_t count;
	struct iovec local;
};

/* Unlike /proc/PID/mem, this call refuses to touch a device's registers. */
static ssize_t copy_from(int tid, const struct iovec *local, const struct iovec *remote, size_t count)
{
	ssize_t got = process_vm_readv(tid, local, 1, remote, count, 0);

	if (got < 0 && errno != EFAULT && errno != ESRCH)
		guard_note_failure(-errno);
	return got < 0 ? -errno : got;
}

int live_peek(int tid, uint64_t address, void *buffer, size_t size)
{
	ssize_t got =
		copy_from(tid, &(struct iovec){buffer, size}, &(struct iovec){(void *)address, size}, 1);

	return got < 0 ? (int)got : (size_t)got == size ? 0 : -EFAULT;
}

static int peek(unused const struct target_backend *backend, int tid, uint64_t address, void *buffer,
                size_t size)
{
	return live_peek(tid, address, buffer, size);
}

int live_peek_link(struct arena *arena, const char *path, const char **ret)
{
	char link[PATH_MAX];
	ssize_t length = readlink(path, link, sizeof(link));

	if (length < 0)
		return -errno;
	*ret = arena_strndup(arena, link, length);
	return 0;
}

static int copy_memory(struct arena *arena, void *arguments)
{
	struct memory_request *request = arguments;

	request->local.iov_base = arena_alloc(arena, request->local.iov_len);
	return (int)copy_from(request->tid, &request->local, request->remote, request->count);
}

static ssize_t read_memory(const struct target *target, const struct memory_span *spans, size_t count)
{
	cleanup(arena_free) struct arena arena = {};
	struct memory_request request = {target->tid, .count = count};
	int got;

	for (size_t i = 0; i < count; i++) {
		request.remote[i] = (struct iovec){(void *)spans[i].address, spans[i].size};
		request.local.iov_len += spans[i].size;
	}
	got = guard_run(target->pid, copy_memory, &request, sizeof(request), &arena);
	for (size_t i = 0, at = 0; got > 0 && at < (size_t)got; at += spans[i++].size)
		memcpy(spans[i].buffer, (char *)request.local.iov_base + at, MIN(spans[i].size, got - at));
	return got;
}

static int copy_file(struct arena *arena, void *arguments)
{
	struct file_request *request = arguments;

	return file_read(arena, request->path, LARGEST_PROC_FILE, &request->text, &request->size);
}

static int copy_link(struct arena *arena, void *arguments)
{
	struct file_request *request = arguments;

	return live_peek_link(arena, request->path, (const char **)&request->text);
}

static int request_file(const struct target *target, int tid, const char *name, guarded_work work,
                        struct arena *arena, struct file_request *request)
{
	snprintf(request->path, sizeof(request->path), "/proc/%d/%s", tid, name);
	return guard_run(target->pid, work, request, sizeof(*request), arena);
}

static int read_file(const struct target *target, const char *name, struct arena *arena, char **ret,
                     size_t *ret_size)
{
	struct file_request request = {};
	int r = request_file(target, target->tid, name, copy_file, arena, &request);

	*ret = request.text;
	if (ret_size)
		*ret_size = request.size;
	return r;
}

static int read_link(const struct target *target, const char *name, struct arena *arena, const char **ret)
{
	struct file_request request = {};
	int r = request_file(target, target->tid, name, copy_link, arena, &request);

	*ret = request.text;
	return r;
}

static int read_mappings(const struct target *target, struct arena *arena, mapping_vec *ret)
{
	char *text;
	int r = read_file(target, "maps", arena, &text, NULL);

	if (r < 0)
		return r;
	*ret = proc_parse_maps(arena, text);
	return ret->count ? 0 : -ESRCH;
}

static int open_in_root(const struct target *target, const char *path)
{
	char root[32];

	snprintf(root, sizeof(root), "/proc/%d/root", target->tid);
	return guard_open(target->pid, path, root);
}

static int open_mapping(const struct target *target, const struct mapping *mapping)
{
	cleanup(arena_free) struct arena arena = {};
	const char *path = arena_printf(&arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, target->tid,
	                                mapping->start, mapping->end);
	int fd = guard_open(target->pid, path, NULL);
	struct stat status;

	if (fd >= 0 || fd == -ETIMEDOUT || mapping->deleted)
		return fd;
	/* map_files needs CAP_SYS_ADMIN, and old kernels lack it. Fall back to the path, if that still
	 * names the same file. */
	fd = guard_open(target->pid, arena_printf(&arena, "/proc/%d/root%s", target->tid, mapping->path),
	                NULL);
	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == mapping->inode))
		return fd;
	close(fd);
	return -ESTALE;
}

static int count_switches(const struct target *target, int tid, uint64_t *ret)
{
	cleanup(arena_free) struct arena arena = {};
	struct file_request request = {};
	struct task_record now = {};
	int r = request_file(target, tid, "status", copy_file, &arena, &request);

	if (r < 0)
		return r;
	proc_parse_status(request.text, &now);
	*ret = now.switches;
	return *(proc_field(request.text, "State:") ?: "R") == 'R';
}

static int read_syscall(const struct target *target, int tid, struct task_record *record)
{
	cleanup(arena_free) struct arena arena = {};
	struct file_request request = {};
	int r = request_file(target, tid, "syscall", copy_file, &arena, &request);

	/* Old kernels fail with EAGAIN for a thread that wakes during the read. */
	if (r < 0 && r != -EAGAIN)
		return r;
	proc_parse_syscall(r < 0 ? "running" : request.text, target->backend->arch, record);
	return 0;
}

static int find_robust_list(unused const struct target *target, int tid, uint64_t *ret)
{
	size_t size;

	return syscall(SYS_get_robust_list, tid, ret, &size) < 0 ? -errno : 0;
}

const struct target_backend *live_backend(void)
{
	static struct target_backend backend = {
		.is_live = true,
		.list_threads = live_list_threads,
		.count_switches = count_switches,
		.read_syscall = read_syscall,
		.find_robust_list = find_robust_list,
		.read_memory = read_memory,
		.peek = peek,
		.read_mappings = read_mappings,
		.open_mapping = open_mapping,
		.open_in_root = open_in_root,
		.read_file = read_file,
		.read_link = read_link,
	};

	backend.arch = arch_of_host();
	return &backend;
}
