/* usage: old_kernel PROGRAM [ARGUMENT...]
 * Runs a program as on Linux 3.10, CentOS 7's kernel: with none of the later system calls, such as statx,
 * openat2, clone3 and bpf, no /proc/thread-self, and no ids of inner namespaces in a status file.
 * With NO_LOCK_LINES set, fdinfo lists no file locks either. */
#include "supervisor.h"

#include <sys/mman.h>

static int copy_without(const char *path, const char *prefix)
{
	FILE *status = fopen(path, "r");
	int copy = status ? memfd_create("status", 0) : -1;
	char line[4096];

	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status))
		if (strncmp(line, prefix, strlen(prefix)))
			must(write(copy, line, strlen(line)) > 0);
	fclose(status);
	lseek(copy, 0, SEEK_SET);
	return -copy;
}

/* /proc/self would be the supervisor. */
static const char *own_path(const struct seccomp_notif *call, const char *path)
{
	static const char self[] = "/proc/self/";
	static char callers[300];

	if (strncmp(path, self, strlen(self)))
		return path;
	snprintf(callers, sizeof(callers), "/proc/%u/%s", call->pid, path + strlen(self));
	return callers;
}

static int judge(const struct seccomp_notif *call)
{
	int number = call->data.nr;
	bool is_at = number == SYS_openat || number == SYS_newfstatat || number == SYS_readlinkat;
	const char *path;

	if (number > SYS_finit_module)
		return ENOSYS;
	if (!is_at && number != SYS_open && number != SYS_stat && number != SYS_readlink)
		return 0;
	path = text_argument(call, is_at);
	if (strstr(path, "/proc/thread-self"))
		return ENOENT;
	if (number == SYS_openat && strstr(path, "/fdinfo/") && getenv("NO_LOCK_LINES"))
		return copy_without(own_path(call, path), "lock:");
	return number == SYS_openat && strstr(path, "/status") ? copy_without(own_path(call, path), "NS") : 0;
}

int main(int argc, char **argv)
{
	must(argc > 1);
	return supervise(argv + 1, 0, -1);
}
