/* Waits for a child. A wait for a process group is treated as a wait for any child. */
#include <sys/wait.h>

#include "collect/waits/wait_reader.h"

static void set_child(struct wait *wait, int pid, uint64_t options)
{
	if (options & WNOHANG)
		return;
	wait->kind = WAIT_CHILD;
	wait->child = MAX(pid, 0);
}

static void decode_wait4(const struct syscall *call, struct wait *wait)
{
	set_child(wait, (int)call->arguments[0], call->arguments[2]);
}

static void decode_waitid(const struct syscall *call, struct wait *wait)
{
	set_child(wait, (int)call->arguments[0] == P_PID ? (int)call->arguments[1] : 0, call->arguments[3]);
}

const struct wait_reader child_reader = {
	.decoders = DECODERS({SYSCALL_wait4, decode_wait4}, {SYSCALL_waitid, decode_waitid})};
