/* usage: hold_briefly PID FD PROGRAM [ARGUMENT...]
 * Runs a program while holding a reference to that process's open file, which no table of descriptors shows.
 * A reader of /proc does the same for a moment. The reference goes at the program's first sleep after it
 * has run a BPF program on demand, which is how hangsnoop counts references. */
#include "supervisor.h"

#include <linux/bpf.h>
#include <sys/socket.h>

static int pair[2];

static int judge(const struct seccomp_notif *call)
{
	static bool has_counted;

	has_counted |= call->data.nr == SYS_bpf && call->data.args[0] == BPF_PROG_TEST_RUN;
	if (has_counted && call->data.nr == SYS_clock_nanosleep && pair[1] >= 0) {
		close(pair[1]);
		pair[1] = -1;
	}
	return 0;
}

static void put_in_flight(int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = {{.cmsg_len = CMSG_LEN(sizeof(fd)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	must(!socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, pair) && !sendmsg(pair[0], &message, 0));
	close(fd);
}

int main(int argc, char **argv)
{
	must(argc > 3);
	put_in_flight((int)syscall(SYS_pidfd_getfd,
	                           syscall(SYS_pidfd_open, number_argument(argc, argv, 1, 0), 0),
	                           number_argument(argc, argv, 2, 0), 0));
	return supervise(argv + 3, SYS_clock_nanosleep, SYS_bpf);
}
