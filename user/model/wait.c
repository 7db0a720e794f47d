#include "model/wait.h"

#include <sys/syscall.h>

#define NAMED(call) [SYS_##call] = #call

const char *wait_syscall_name(struct arena *arena, const struct wait *wait)
{
	static const char *const names[] = {
		NAMED(read),
		NAMED(write),
		NAMED(open),
		NAMED(openat),
		NAMED(poll),
		NAMED(ppoll),
		NAMED(select),
		NAMED(pselect6),
		NAMED(readv),
		NAMED(writev),
		NAMED(pause),
		NAMED(connect),
		NAMED(accept),
		NAMED(accept4),
		NAMED(recvfrom),
		NAMED(recvmsg),
		NAMED(sendto),
		NAMED(sendmsg),
		NAMED(wait4),
		NAMED(waitid),
		NAMED(flock),
		NAMED(fcntl),
		NAMED(futex),
		NAMED(epoll_wait),
		NAMED(epoll_pwait),
		NAMED(rt_sigsuspend),
		NAMED(rt_sigtimedwait),
		NAMED(nanosleep),
		NAMED(clock_nanosleep),
		NAMED(ioctl),
		NAMED(fsync),
		NAMED(sync),
		NAMED(mount),
		NAMED(umount2),
		NAMED(semop),
		NAMED(msgrcv),
		NAMED(splice),
		NAMED(tee),
		NAMED(vmsplice),
		NAMED(sendfile),
		NAMED(getrandom),
		NAMED(statx),
		NAMED(newfstatat),
	};

	if (wait->syscall < 0)
		return "the kernel";
	if ((size_t)wait->syscall < ARRAY_SIZE(names) && names[wait->syscall])
		return names[wait->syscall];
	return arena_printf(arena, "system call %d", wait->syscall);
}
