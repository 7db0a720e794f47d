#include "collect/waits/timeout.h"

#include <linux/futex.h>

#include "base/clock.h"

/* `sleep infinity` asks for more than this, and sums of such lengths must not overflow. */
#define LONGEST_TIMEOUT (3650 * DAY)

static clockid_t clock_of(const struct syscall *call)
{
	int operation = (int)call->arguments[1];

	if (call->id == SYSCALL_clock_nanosleep)
		return (clockid_t)call->arguments[0];
	return operation & FUTEX_CLOCK_REALTIME || (operation & FUTEX_CMD_MASK) == FUTEX_LOCK_PI
	               ? CLOCK_REALTIME
	               : CLOCK_MONOTONIC;
}

/* A clock that counts CPU time says nothing about when the wait ends. */
static nsec_t length_until(nsec_t deadline, clockid_t clock, nsec_t since)
{
	if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME &&
	    clock != CLOCK_TAI)
		return 0;
	return deadline - (clock_read(clock) - clock_now()) - since;
}

int timeout_read(struct process_reader *reader, struct thread *thread)
{
	struct deadline *deadline = &thread->wait.deadline;
	struct syscall call;
	nsec_t unit = deadline->form == DEADLINE_TIMEVAL ? USEC : 1, length;
	int64_t parts[2]; /* seconds, and their fraction */
	int r;

	if (!deadline->address || reader->process->is_32_bit)
		return 0;
	r = target_read(&reader->target, deadline->address, parts, sizeof(parts));
	if (r < 0)
		return r;
	call = arch_syscall_of(reader->target.backend->arch, thread->record);
	length = MIN(MAX(parts[0], 0), LATEST_WALL_TIME / SECOND) * SECOND +
	         MIN(MAX(parts[1], 0), INT32_MAX) * unit;
	if (deadline->form == DEADLINE_ABSOLUTE)
		length = call.id == thread->wait.call && reader->target.backend->is_live
		                 ? length_until(length, clock_of(&call), thread->since)
		                 : 0;
	deadline->length = MIN(MAX(length, 0), LONGEST_TIMEOUT);
	return 0;
}
