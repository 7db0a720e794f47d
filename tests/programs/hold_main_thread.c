/* usage: hold_main_thread PID
 * Stops that thread alone, while it is in epoll and so holds no lock. It goes on when this program ends. */
#include "program.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

int main(int argc, char **argv)
{
	pid_t pid = number_argument(argc, argv, 1, 0);
	struct user_regs_struct registers;

	for (;;) {
		must(!ptrace(PTRACE_SEIZE, pid, NULL, NULL) && !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL));
		must(waitpid(pid, NULL, __WALL) == pid && !ptrace(PTRACE_GETREGS, pid, NULL, &registers));
		if (registers.orig_rax == SYS_epoll_wait || registers.orig_rax == SYS_epoll_pwait2)
			break;
		must(!ptrace(PTRACE_DETACH, pid, NULL, NULL));
		usleep(10000);
	}
	say("held\n");
	idle(NULL);
}
