#include "collect/descriptor_peek.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/proc_text.h"
#include "collect/target.h"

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

static enum descriptor_kind socket_kind(const char *path)
{
	char protocol[32] = "";

	if (getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0)
		return DESCRIPTOR_OTHER;
	return text_after(protocol, "UNIX")  ? DESCRIPTOR_UNIX_SOCKET
	       : text_after(protocol, "TCP") ? DESCRIPTOR_TCP_SOCKET
	                                     : DESCRIPTOR_OTHER;
}

int descriptor_peek(struct arena *arena, int tid, const char *info, struct descriptor *descriptor)
{
	const char *path = descriptor_path(arena, tid, "fd", descriptor->fd), *link;
	uint64_t access = proc_number(info, "flags:", 8) & O_ACCMODE;
	struct statx status;
	int r = target_peek_link(arena, path, &link);

	if (r < 0)
		return r;
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
		return -errno;
	descriptor->device = makedev(status.stx_dev_major, status.stx_dev_minor);
	descriptor->inode = status.stx_ino;
	descriptor->reads = access != O_WRONLY;
	descriptor->writes = access != O_RDONLY;
	descriptor->path = *link == '/' ? link : NULL;
	if (S_ISFIFO(status.stx_mode))
		descriptor->kind = descriptor->path ? DESCRIPTOR_FIFO : DESCRIPTOR_PIPE;
	else if (S_ISSOCK(status.stx_mode))
		descriptor->kind = socket_kind(path);
	else if (text_in(link, "anon_inode:[eventfd]", "anon_inode:[signalfd]", "anon_inode:[pidfd]"))
		descriptor->kind = DESCRIPTOR_EVENT;
	else
		descriptor->kind = descriptor->path ? DESCRIPTOR_FILE : DESCRIPTOR_OTHER;
	return 0;
}
