/* usage: fail_call NUMBER ERRNO MARK PROGRAM [ARGUMENT...]
 * Runs a program with one of its system calls failing: that of this number, counted over all threads from the
 * first one that names a path which starts with MARK. With the MARK "sockets", only the calls on sockets
 * count. Says on stderr which it was, or how many there were. */
#include "supervisor.h"

static int wanted, error, count;
static const char *mark;

/* The kernel has no way to fail these, or a program none to go on without them. How often the first few are
 * made also differs from run to run. */
static bool always_works(const struct seccomp_notif *call)
{
	static const int numbers[] = {
		SYS_futex,   SYS_clock_nanosleep, SYS_sched_yield,  SYS_restart_syscall, SYS_clock_gettime,
		SYS_getpid,  SYS_gettid,          SYS_getuid,       SYS_geteuid,         SYS_getgid,
		SYS_getegid, SYS_close,           SYS_munmap,       SYS_madvise,         SYS_brk,
		SYS_exit,    SYS_exit_group,      SYS_rt_sigreturn, SYS_rt_sigprocmask,  SYS_rt_sigaction,
		SYS_rseq,    SYS_set_robust_list, SYS_umask,        SYS_sysinfo,         SYS_uname};

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		if (call->data.nr == numbers[i])
			return true;
	return call->data.nr == SYS_write && call->data.args[0] == STDERR_FILENO;
}

static const char *path_of(const struct seccomp_notif *call)
{
	switch (call->data.nr) {
	case SYS_openat:
	case SYS_openat2:
	case SYS_newfstatat:
	case SYS_statx:
		return text_argument(call, 1);
	case SYS_access:
	case SYS_readlink:
	case SYS_getxattr:
		return text_argument(call, 0);
	default:
		return "";
	}
}

static int judge(const struct seccomp_notif *call)
{
	static char last_path[256];
	const char *path = path_of(call);

	if (*path)
		strcpy(last_path, path);
	if (always_works(call) || (!count && strncmp(path, mark, strlen(mark))) || ++count != wanted)
		return 0;
	dprintf(STDERR_FILENO, "fail_call: failed call %d, at or after %s\n", call->data.nr, last_path);
	return error;
}

int main(int argc, char **argv)
{
	int status;

	must(argc > 4);
	wanted = number_argument(argc, argv, 1, 0);
	error = number_argument(argc, argv, 2, 0);
	mark = strcmp(argv[3], "sockets") ? argv[3] : "";
	status = *mark ? supervise(argv + 4, 0, -1) : supervise(argv + 4, SYS_socket, SYS_getsockopt);
	dprintf(STDERR_FILENO, "fail_call: %d calls\n", count);
	return status;
}
