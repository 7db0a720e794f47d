#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"

static int file_read_fd(struct arena *arena, int fd, size_t limit, char **ret, size_t *ret_size)
{
	cleanup(freep) char *buffer = NULL;
	size_t size = 0, capacity = 0;
	struct stat status;
	ssize_t got;

	if (fstat(fd, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EBADFD;
	if ((size_t)status.st_size > limit)
		return -EFBIG;
	/* Files in /proc give their size as 0. */
	do {
		if (size == capacity) {
			capacity = MAX(2 * capacity, (size_t)status.st_size + 4096);
			buffer = must(realloc(buffer, capacity));
		}
		got = TEMP_FAILURE_RETRY(read(fd, buffer + size, capacity - size));
		if (got < 0)
			return -errno;
		size += got;
		if (size > limit)
			return -EFBIG;
	} while (got);
	*ret = memcpy(arena_alloc(arena, size + 1), buffer, size);
	if (ret_size)
		*ret_size = size;
	return 0;
}

int file_read(struct arena *arena, const char *path, size_t limit, char **ret, size_t *ret_size)
{
	cleanup(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : file_read_fd(arena, fd, limit, ret, ret_size);
}

const char *file_problem(int error)
{
	return error == -EBADFD ? "it is not a regular file" : strerror(-error);
}

static int write_all(int fd, const char *content, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, content, size));

		if (written < 0)
			return -errno;
		content += written;
		size -= written;
	}
	return 0;
}

int file_replace(const char *path, const void *content, size_t size, mode_t mode, bool durable)
{
	cleanup(arena_free) struct arena arena = {};
	const char *name = path_name(path);
	char *temporary = arena_printf(&arena, "%.*s.%s.XXXXXX", (int)(name - path), path, name);
	cleanup(closep) int fd = -1;
	struct stat status;
	int r;

	/* Refuse anything but a regular file: as root, the rename would even replace /dev/null. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EBADFD;
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	r = write_all(fd, content, size);
	if (r == 0 && (fchmod(fd, mode) < 0 || (durable && fsync(fd) < 0) || rename(temporary, path) < 0))
		r = -errno;
	if (r < 0)
		unlink(temporary);
	return r;
}

int folder_next_number(DIR *folder, int *ret)
{
	const struct dirent *entry;

	do {
		errno = 0;
		entry = readdir(folder);
		if (!entry)
			return -errno;
	} while (*entry->d_name < '0' || *entry->d_name > '9');
	*ret = (int)strtol(entry->d_name, NULL, 10);
	return 1;
}

int file_read_failure(void)
{
	/* EINVAL and EOVERFLOW come from a bad offset in a damaged file, so they are not failures to read. */
	return errno == EINVAL || errno == EOVERFLOW || errno == EINTR ? 0 : -errno;
}
