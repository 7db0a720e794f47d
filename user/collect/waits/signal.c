/* Waits for a signal. */
#include "collect/waits/wait_reader.h"

static void decode_pause(unused const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_SIGNAL;
}

static void decode_sigtimedwait(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_SIGNAL;
	wait_set_deadline(wait, DEADLINE_TIMESPEC, call->arguments[2]);
}

const struct wait_reader signal_reader = {
	.decoders = DECODERS({SYSCALL_pause, decode_pause}, {SYSCALL_rt_sigsuspend, decode_pause},
                             {SYSCALL_rt_sigtimedwait, decode_sigtimedwait})};
