/* Sleeps, which wait for nothing but their deadline. */
#include <time.h>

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

static int read_length(struct process_reader *reader, struct thread *thread)
{
	struct deadline *deadline = &thread->wait.deadline;
	struct timespec length = {};
	int r = deadline->form == DEADLINE_TIMESPEC
	                ? target_read(&reader->target, deadline->address, &length, sizeof(length))
	                : 0;

	deadline->length = MIN(MAX(length.tv_sec, 0), 3650 * DAY / SECOND) * SECOND;
	return r == -EFAULT ? -ESRCH : r;
}

const struct wait_reader sleep_reader = {
	DECODERS({SYSCALL_nanosleep, decode_nanosleep}, {SYSCALL_clock_nanosleep, decode_clock_nanosleep}),
	read_length};
