#include "target/live/descriptor_peek.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/text.h"
#include "target/live/live.h"
#include "target/live/proc_text.h"

enum {
	LARGEST_INFO = 4 << 20 /* an epoll set or a file's locks take a line each */
};

const char *descriptor_path(struct arena *arena, int tid, const char *folder, int fd)
{
	return arena_printf(arena, "/proc/%d/%s/%d", tid, folder, fd);
}

int descriptor_peek_info(struct arena *arena, int tid, int fd, const char **ret)
{
	return file_read(arena, descriptor_path(arena, tid, "fdinfo", fd), LARGEST_INFO, (char **)ret, NULL);
}

int descriptor_peek_socket(const char *path, enum descriptor_kind *ret)
{
	char protocol[32] = "";

	if (getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0)
		return errno == ENODATA || errno == EOPNOTSUPP ? -ESRCH : -errno;
	*ret = text_after(protocol, "UNIX")  ? DESCRIPTOR_UNIX_SOCKET
	       : text_after(protocol, "TCP") ? DESCRIPTOR_TCP_SOCKET
	                                     : DESCRIPTOR_OTHER;
	return 0;
}

uint64_t descriptor_link_inode(const char *link, const char *prefix)
{
	return strtoull(text_after(link, prefix) ?: "", NULL, 10);
}

/* Unlike stat(), statx() with AT_STATX_DONT_SYNC never asks a file server. Fall back to stat(), since statx()
 * needs Linux 4.11, and a seccomp filter may refuse it. */
static int identify_file(const char *path, struct descriptor *descriptor)
{
	struct statx cached;
	struct stat status;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &cached) == 0)
		status = (struct stat){.st_dev = makedev(cached.stx_dev_major, cached.stx_dev_minor),
		                       .st_ino = cached.stx_ino,
		                       .st_mode = cached.stx_mode};
	else if ((errno != EINVAL && errno != ENOSYS && errno != EPERM) || stat(path, &status) < 0)
		return -errno;
	descriptor->device = status.st_dev;
	descriptor->inode = status.st_ino;
	descriptor->kind = S_ISFIFO(status.st_mode) ? DESCRIPTOR_FIFO : DESCRIPTOR_FILE;
	return 0;
}

int descriptor_peek(struct arena *arena, int tid, const char *info, struct descriptor *descriptor)
{
	const char *path = descriptor_path(arena, tid, "fd", descriptor->fd), *link;
	uint64_t access = proc_number(info, "flags:", 8) & O_ACCMODE;
	int r = live_peek_link(arena, path, &link);

	if (r < 0)
		return r;
	descriptor->reads = access != O_WRONLY;
	descriptor->writes = access != O_RDONLY;
	if (*link == '/') {
		descriptor->path = link;
		return identify_file(path, descriptor);
	}
	descriptor->inode = descriptor_link_inode(link, "socket:[");
	if (descriptor->inode)
		return descriptor_peek_socket(path, &descriptor->kind);
	descriptor->inode = descriptor_link_inode(link, "pipe:[");
	if (descriptor->inode)
		descriptor->kind = DESCRIPTOR_PIPE;
	else if (text_in(link, "anon_inode:[eventfd]", "anon_inode:[signalfd]", "anon_inode:[pidfd]"))
		descriptor->kind = DESCRIPTOR_EVENT;
	return 0;
}
