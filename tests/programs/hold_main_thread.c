/* usage: hold_main_thread PID
 * Stops that thread alone, while it is in epoll and so holds no lock. It goes on when this program ends. */
#include "program.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

static bool is_in_epoll(const struct user_regs_struct *registers)
{
#ifdef __x86_64__
	return registers->orig_rax == SYS_epoll_wait || registers->orig_rax == SYS_epoll_pwait2;
#else
	return (registers->regs[8] == SYS_epoll_pwait || registers->regs[8] == SYS_epoll_pwait2) &&
	       -registers->regs[0] == EINTR;
#endif
}

int main(int argc, char **argv)
{
	pid_t pid = number_argument(argc, argv, 1, 0);
	struct user_regs_struct registers;

	for (;;) {
		must(!ptrace(PTRACE_SEIZE, pid, NULL, NULL) && !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL));
		must(waitpid(pid, NULL, __WALL) == pid &&
		     !ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS,
		             &(struct iovec){&registers, sizeof(registers)}));
		if (is_in_epoll(&registers))
			break;
		must(!ptrace(PTRACE_DETACH, pid, NULL, NULL));
		usleep(10000);
	}
	say("held\n");
	idle(NULL);
}
