#include "target/live/procfs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "target/live/proc_text.h"

#define HOST_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */

enum {
	LARGEST_STATUS = 1 << 20
};

/* Our pid can be the same number in two namespaces by chance, but then NSpid lists both. */
static bool is_of_our_namespace(void)
{
	cleanup(arena_free) struct arena arena = {};
	struct task_record record = {};
	char self[16] = "", *status;

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid())
		return false;
	if (file_read(&arena, "/proc/self/status", LARGEST_STATUS, &status, NULL) == 0)
		proc_parse_status(status, &record);
	return !record.namespace_depth;
}

uint32_t procfs_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : HOST_PID_NAMESPACE;
}

bool procfs_in_host_pid_namespace(void)
{
	return procfs_pid_namespace() == HOST_PID_NAMESPACE;
}

const struct gap *procfs_gap(void)
{
	static const struct gap absent = {GAP_PROCESS, "/proc",
	                                  "it is not mounted, so no process can be read",
	                                  "mount -t proc proc /proc", .blind = true};
	static const struct gap foreign = {
		GAP_PID_NAMESPACE, "/proc", "it belongs to another PID namespace, so no process can be read",
		"run it under `unshare --mount-proc`, or give nsenter --mount as well as --pid",
		.blind = true};
	struct statfs status;

	if (is_of_our_namespace())
		return NULL;
	return statfs("/proc", &status) == 0 && status.f_type == PROC_SUPER_MAGIC ? &foreign : &absent;
}

/* Vendors have backported this feature, so the kernel version is no guide. Test it by locking a new pipe,
 * which affects no other process. */
int procfs_require_file_locks(void)
{
	static bool lists_them;
	cleanup(arena_free) struct arena arena = {};
	char *info = NULL;
	int ends[2], r;

	if (lists_them)
		return 0;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	r = flock(ends[0], LOCK_EX) < 0
	            ? -errno
	            : file_read(&arena, arena_printf(&arena, "/proc/self/fdinfo/%d", ends[0]), 4096, &info,
	                        NULL);
	close(ends[0]);
	close(ends[1]);
	if (r < 0)
		return r;
	lists_them = proc_field(info, "lock:");
	return lists_them ? 0 : -ENOLCK;
}
