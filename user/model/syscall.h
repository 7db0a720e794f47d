/* System calls, by ids that are the same on every architecture. Each architecture maps its own numbers to
 * these (user/arch/), and evidence saves the names. */
#pragma once

#include "base/arena.h"

/* clang-format off */
#define SYSCALLS(X) \
	X(accept) X(accept4) X(clock_nanosleep) X(clone) X(clone3) X(connect) X(epoll_pwait) \
	X(epoll_pwait2) X(epoll_wait) X(fcntl) X(flock) X(fsync) X(futex) X(getrandom) X(ioctl) X(mount) \
	X(msgrcv) X(nanosleep) X(newfstatat) X(open) X(openat) X(pause) X(poll) X(ppoll) X(preadv2) \
	X(pselect6) X(pwritev2) X(read) X(readv) X(recvfrom) X(recvmmsg) X(recvmsg) X(restart_syscall) \
	X(rt_sigsuspend) X(rt_sigtimedwait) X(select) X(semop) X(sendfile) X(sendmmsg) X(sendmsg) X(sendto) \
	X(splice) X(statx) X(sync) X(tee) X(umount2) X(vfork) X(vmsplice) X(wait4) X(waitid) X(write) \
	X(writev)
/* clang-format on */

#define AS_ENUMERATOR(name) SYSCALL_##name,
enum syscall_id {
	SYSCALL_UNKNOWN, /* not in the list above, or no system call at all */
	SYSCALLS(AS_ENUMERATOR) SYSCALL_IDS
};
#undef AS_ENUMERATOR

extern const char *const syscall_id_names[SYSCALL_IDS];

/* The call that a thread is in. */
struct syscall {
	enum syscall_id id;
	int number; /* the architecture's own; -1 outside a call, and for a 32-bit call */
	uint64_t arguments[6];
	uint64_t stack_pointer;
};

/* The name of any call, by its number on an architecture that is named as `uname -m` prints it. */
const char *syscall_name(struct arena *arena, const char *arch, int number);
