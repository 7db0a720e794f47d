/* System call numbers of arm64 and of 32-bit ARM. arm64 lacks the calls that a newer one covers, such as
 * open, poll and vfork. */
#include "arch/arm64/arm64.h"

/* clang-format off */
static const enum syscall_id arm64_ids[] = {
	[22] = SYSCALL_epoll_pwait, [25] = SYSCALL_fcntl, [29] = SYSCALL_ioctl, [32] = SYSCALL_flock,
	[39] = SYSCALL_umount2, [40] = SYSCALL_mount, [56] = SYSCALL_openat, [63] = SYSCALL_read,
	[64] = SYSCALL_write, [65] = SYSCALL_readv, [66] = SYSCALL_writev, [71] = SYSCALL_sendfile,
	[72] = SYSCALL_pselect6, [73] = SYSCALL_ppoll, [75] = SYSCALL_vmsplice, [76] = SYSCALL_splice,
	[77] = SYSCALL_tee, [79] = SYSCALL_newfstatat, [81] = SYSCALL_sync, [82] = SYSCALL_fsync,
	[95] = SYSCALL_waitid, [98] = SYSCALL_futex, [101] = SYSCALL_nanosleep,
	[115] = SYSCALL_clock_nanosleep, [128] = SYSCALL_restart_syscall, [133] = SYSCALL_rt_sigsuspend,
	[137] = SYSCALL_rt_sigtimedwait, [188] = SYSCALL_msgrcv, [193] = SYSCALL_semop,
	[202] = SYSCALL_accept, [203] = SYSCALL_connect, [206] = SYSCALL_sendto, [207] = SYSCALL_recvfrom,
	[211] = SYSCALL_sendmsg, [212] = SYSCALL_recvmsg, [220] = SYSCALL_clone, [242] = SYSCALL_accept4,
	[243] = SYSCALL_recvmmsg, [260] = SYSCALL_wait4, [269] = SYSCALL_sendmmsg, [278] = SYSCALL_getrandom,
	[286] = SYSCALL_preadv2, [287] = SYSCALL_pwritev2, [291] = SYSCALL_statx, [435] = SYSCALL_clone3,
	[441] = SYSCALL_epoll_pwait2,
};

/* Only calls whose arguments mean what the 64-bit ones do. 422 is futex_time64. */
static const enum syscall_id arm_ids[] = {
	[3] = SYSCALL_read, [4] = SYSCALL_write, [114] = SYSCALL_wait4, [240] = SYSCALL_futex,
	[422] = SYSCALL_futex,
};
/* clang-format on */

const struct syscall_abi arm64_syscalls = {arm64_ids, ARRAY_SIZE(arm64_ids), {0, 1, 2, 3, 4, 5}};
const struct syscall_abi arm_syscalls = {arm_ids, ARRAY_SIZE(arm_ids), {0, 1, 2, 3, 4, 5}};
