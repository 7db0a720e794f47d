#include "runtime/glibc/libc_catalogue.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/guard.h"
#include "base/log.h"

struct locating {
	int fd; /* a duplicate for the worker thread, which may outlive the caller's descriptor */
	struct libc_layout layout;
};

static int locate(unused struct arena *arena, void *arguments)
{
	struct locating *locating = arguments;
	cleanup(closep) int fd = locating->fd;
	bool located;

	errno = 0;
	located = libc_layout_locate(fd, &locating->layout) == 0;
	return file_read_failure() ?: located;
}

int libc_catalogue_add(struct libc_catalogue *catalogue, int pid, int fd, const struct libc_entry **ret)
{
	cleanup(arena_free) struct arena arena = {};
	struct locating locating = {};
	struct libc_entry entry;
	struct stat status;
	int r;

	if (fstat(fd, &status) < 0)
		return -errno;
	entry = (struct libc_entry){.device = status.st_dev,
	                            .inode = status.st_ino,
	                            .changed = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec +
	                                       status.st_size};
	for (size_t i = 0; i < catalogue->count; i++) {
		*ret = &catalogue->entries[i];
		if ((*ret)->device == entry.device && (*ret)->inode == entry.inode &&
		    (*ret)->changed == entry.changed)
			return 0;
	}
	locating.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	r = locating.fd < 0 ? -errno : guard_run(pid, locate, &locating, sizeof(locating), &arena);
	if (r < 0)
		return r;
	entry.serial = ++catalogue->last_serial;
	entry.layout = locating.layout;
	entry.located = r;
	catalogue->entries = must(reallocarray(catalogue->entries, catalogue->count + 1, sizeof(entry)));
	catalogue->entries[catalogue->count] = entry;
	*ret = &catalogue->entries[catalogue->count++];
	return 0;
}

int libc_catalogue_open(struct libc_catalogue *catalogue, const char *path, const struct libc_entry **ret)
{
	int fd = guard_open(0, path, NULL), r = fd < 0 ? fd : libc_catalogue_add(catalogue, 0, fd, ret);

	if (r == 0)
		return fd;
	closep(&fd);
	if (r == -EBADFD)
		return log_error(r, "--libc takes a file such as libc.so.6, which %s is not", path);
	return log_errno(r, "cannot read the libc %s", path);
}

struct libc_entry *libc_catalogue_find(const struct libc_catalogue *catalogue, int serial)
{
	if (!catalogue->count)
		return NULL;
	return bsearch(&serial, catalogue->entries, catalogue->count, sizeof(struct libc_entry),
	               compare_ints);
}

void libc_catalogue_sweep(struct libc_catalogue *catalogue)
{
	size_t kept = 0;

	for (size_t i = 0; i < catalogue->count; i++)
		if (catalogue->entries[i].in_use) {
			catalogue->entries[kept] = catalogue->entries[i];
			catalogue->entries[kept++].in_use = false;
		}
	catalogue->count = kept;
}

void libc_catalogue_free(struct libc_catalogue *catalogue)
{
	free(catalogue->entries);
	*catalogue = (struct libc_catalogue){};
}
