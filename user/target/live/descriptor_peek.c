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
	PSEUDO_TERMINALS = 136, /* their major number */
	LARGEST_INFO = 4 << 20  /* an epoll set or a file's locks take a line each */
};

const char *descriptor_path(struct arena *arena, int tid, const char *folder, int fd)
{
	return arena_printf(arena, "/proc/%d/%s/%d", tid, folder, fd);
}

int descriptor_peek_info(struct arena *arena, int tid, int fd, const char **ret)
{
	return file_read(arena, descriptor_path(arena, tid, "fdinfo", fd), LARGEST_INFO, (char **)ret, NULL);
}

int descriptor_peek_socket(struct arena *arena, const char *path, struct descriptor *descriptor)
{
	char protocol[32] = "";

	if (getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0)
		return errno == ENODATA || errno == EOPNOTSUPP ? -ESRCH : -errno;
	/* From 1.24 Go listens with multipath TCP, which has the same rows in the kernel's tables. */
	descriptor->kind = text_after(protocol, "UNIX") ? DESCRIPTOR_UNIX_SOCKET
	                   : text_after(protocol, "TCP") || text_after(protocol, "MPTCP")
	                           ? DESCRIPTOR_TCP_SOCKET
	                           : DESCRIPTOR_SOCKET;
	if (descriptor->kind == DESCRIPTOR_SOCKET)
		descriptor->type = arena_strdup(arena, protocol);
	return 0;
}

uint64_t descriptor_link_inode(const char *link, const char *prefix)
{
	return strtoull(text_after(link, prefix) ?: "", NULL, 10);
}

/* Consoles and serial lines, /dev/tty and /dev/console, pseudo-terminals, USB lines and hypervisors'
 * consoles. /dev/ptmx is the side that plays the user. */
static bool is_terminal(dev_t device)
{
	unsigned number = major(device);

	return number == 4 || (number == 5 && minor(device) < 2) || number == PSEUDO_TERMINALS ||
	       number == 188 || number == 204 || number == 229;
}

/* Unlike stat(), statx() with AT_STATX_DONT_SYNC never asks a file server. Fall back to stat(), since statx()
 * needs Linux 4.11, and a seccomp filter may refuse it. */
static int identify_file(const char *path, struct descriptor *descriptor)
{
	struct statx cached;
	struct stat status;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &cached) == 0)
		status = (struct stat){.st_dev = makedev(cached.stx_dev_major, cached.stx_dev_minor),
		                       .st_rdev = makedev(cached.stx_rdev_major, cached.stx_rdev_minor),
		                       .st_ino = cached.stx_ino,
		                       .st_mode = cached.stx_mode};
	else if ((errno != EINVAL && errno != ENOSYS && errno != EPERM) || stat(path, &status) < 0)
		return -errno;
	descriptor->device = status.st_dev;
	descriptor->inode = status.st_ino;
	descriptor->kind = S_ISFIFO(status.st_mode)                                 ? DESCRIPTOR_FIFO
	                   : S_ISCHR(status.st_mode) && is_terminal(status.st_rdev) ? DESCRIPTOR_TERMINAL
	                                                                            : DESCRIPTOR_FILE;
	return 0;
}

bool descriptor_peek_fifo(int folder, const char *path, struct descriptor *descriptor)
{
	struct statx cached;

	if (statx(folder, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &cached) < 0 ||
	    !S_ISFIFO(cached.stx_mode))
		return false;
	descriptor->kind = DESCRIPTOR_FIFO;
	descriptor->device = makedev(cached.stx_dev_major, cached.stx_dev_minor);
	descriptor->inode = cached.stx_ino;
	return true;
}

/* /dev/tty stands for the thread's own terminal, and a person has to find that one to answer on it. */
static const char *name_own_terminal(struct arena *arena, int tid)
{
	cleanup(arena_free) struct arena scratch = {};
	struct proc_stat stat;
	char *text;

	if (file_read(&scratch, arena_printf(&scratch, "/proc/%d/stat", tid), LARGEST_INFO, &text, NULL) <
	            0 ||
	    proc_parse_stat(text, &stat) < 0)
		return NULL;
	if (major(stat.terminal) == PSEUDO_TERMINALS)
		return arena_printf(arena, "pts/%u", minor(stat.terminal));
	return NULL;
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
		if (text_is(link, "/dev/tty"))
			descriptor->type = name_own_terminal(arena, tid);
		return identify_file(path, descriptor);
	}
	descriptor->inode = descriptor_link_inode(link, "socket:[");
	if (descriptor->inode)
		return descriptor_peek_socket(arena, path, descriptor);
	descriptor->inode = descriptor_link_inode(link, "pipe:[");
	if (descriptor->inode)
		descriptor->kind = DESCRIPTOR_PIPE;
	else if (text_in(link, "anon_inode:[eventfd]", "anon_inode:[signalfd]", "anon_inode:[pidfd]"))
		descriptor->kind = DESCRIPTOR_EVENT;
	link = text_after(link, "anon_inode:[") ?: text_after(link, "anon_inode:");
	if (link)
		descriptor->type = arena_strndup(arena, link, strcspn(link, "]"));
	return 0;
}
