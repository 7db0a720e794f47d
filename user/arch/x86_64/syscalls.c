/* System call numbers of x86-64 and i386. They are written out, since a build for another processor has no
 * header with them. */
#include "arch/x86_64/registers.h"
#include "arch/x86_64/x86_64.h"

/* clang-format off */
static const enum syscall_id x86_64_ids[] = {
	[0] = SYSCALL_read, [1] = SYSCALL_write, [2] = SYSCALL_open, [7] = SYSCALL_poll,
	[16] = SYSCALL_ioctl, [19] = SYSCALL_readv, [20] = SYSCALL_writev, [23] = SYSCALL_select,
	[34] = SYSCALL_pause, [35] = SYSCALL_nanosleep, [40] = SYSCALL_sendfile, [42] = SYSCALL_connect,
	[43] = SYSCALL_accept, [44] = SYSCALL_sendto, [45] = SYSCALL_recvfrom, [46] = SYSCALL_sendmsg,
	[47] = SYSCALL_recvmsg, [56] = SYSCALL_clone, [58] = SYSCALL_vfork, [61] = SYSCALL_wait4,
	[65] = SYSCALL_semop, [70] = SYSCALL_msgrcv, [72] = SYSCALL_fcntl, [73] = SYSCALL_flock,
	[74] = SYSCALL_fsync, [128] = SYSCALL_rt_sigtimedwait, [130] = SYSCALL_rt_sigsuspend,
	[162] = SYSCALL_sync, [165] = SYSCALL_mount, [166] = SYSCALL_umount2, [202] = SYSCALL_futex,
	[219] = SYSCALL_restart_syscall, [230] = SYSCALL_clock_nanosleep, [232] = SYSCALL_epoll_wait,
	[247] = SYSCALL_waitid, [257] = SYSCALL_openat, [262] = SYSCALL_newfstatat,
	[270] = SYSCALL_pselect6, [271] = SYSCALL_ppoll, [275] = SYSCALL_splice, [276] = SYSCALL_tee,
	[278] = SYSCALL_vmsplice, [281] = SYSCALL_epoll_pwait, [288] = SYSCALL_accept4,
	[299] = SYSCALL_recvmmsg, [307] = SYSCALL_sendmmsg,
	[318] = SYSCALL_getrandom, [327] = SYSCALL_preadv2, [328] = SYSCALL_pwritev2,
	[332] = SYSCALL_statx, [435] = SYSCALL_clone3, [441] = SYSCALL_epoll_pwait2,
};

/* Only calls whose arguments mean what the 64-bit ones do. 7 is waitpid, and 422 futex_time64. */
static const enum syscall_id i386_ids[] = {
	[3] = SYSCALL_read, [4] = SYSCALL_write, [7] = SYSCALL_wait4, [114] = SYSCALL_wait4,
	[240] = SYSCALL_futex, [422] = SYSCALL_futex,
};
/* clang-format on */

const struct syscall_abi x86_64_syscalls = {
	x86_64_ids,
	ARRAY_SIZE(x86_64_ids),
	{REGISTER_DI, REGISTER_SI, REGISTER_DX, REGISTER_R10, REGISTER_R8, REGISTER_R9}};

const struct syscall_abi i386_syscalls = {
	i386_ids,
	ARRAY_SIZE(i386_ids),
	{REGISTER_BX, REGISTER_CX, REGISTER_DX, REGISTER_SI, REGISTER_DI, REGISTER_BP}};
