/* Sleeps, which wait for nothing but their deadline. */
#include "collect/waits/wait_reader.h"

static void decode_nanosleep(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_SLEEP;
	wait->deadline = (struct deadline){DEADLINE_TIMESPEC, .address = call->arguments[0]};
}

static void decode_clock_nanosleep(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_SLEEP;
	wait->deadline = (struct deadline){call->arguments[1] ? DEADLINE_ABSOLUTE : DEADLINE_TIMESPEC,
	                                   .address = call->arguments[2]};
}

const struct wait_reader sleep_reader = {.decoders =
                                                 DECODERS({SYSCALL_nanosleep, decode_nanosleep},
                                                          {SYSCALL_clock_nanosleep, decode_clock_nanosleep})};
