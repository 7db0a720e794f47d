/* Futex waits. The operation and the expected value give a first idea of what the futex is for. The runtime
 * decides later, from the stack. */
#include <linux/futex.h>

#include "collect/waits/wait_reader.h"

enum {
	CXX_GUARD_CONTENDED = 0x10100,
	LARGEST_PID = 1 << 22,
	NEAREST_FRAMES = 128 /* bytes above the stack pointer */
};

/* An expected value of 2 means a contended lock, and 3 a write-locked rwlock. Robust and musl mutexes hold a
 * tid, and set the top bit. */
static bool looks_like_lock(const struct futex_wait *futex)
{
	uint32_t value = futex->expected, tid = value & FUTEX_TID_MASK;

	return futex->inherits || value == 2 || (value == 3 && !futex->plain) ||
	       value == CXX_GUARD_CONTENDED ||
	       (futex->plain && value & FUTEX_WAITERS && tid && tid < LARGEST_PID);
}

static void decode_futex(const struct syscall *call, struct wait *wait)
{
	int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
	bool inherits = operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
	struct futex_wait *futex = &wait->futex;

	wait_set_deadline(wait, operation == FUTEX_WAIT ? DEADLINE_TIMESPEC : DEADLINE_ABSOLUTE,
	                  call->arguments[3]);
	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET && !inherits)
		return;
	futex->address = call->arguments[0];
	futex->expected = (int)call->arguments[2];
	futex->shared = !(call->arguments[1] & FUTEX_PRIVATE_FLAG);
	futex->plain = operation == FUTEX_WAIT;
	futex->inherits = inherits;
	if (looks_like_lock(futex))
		wait->kind = WAIT_LOCK;
	else if (futex->shared && futex->expected > 0 && futex->expected <= LARGEST_PID)
		wait->kind = WAIT_JOIN;
	else
		wait->kind = WAIT_IDLE;
	futex->in_own_frame =
		wait->kind == WAIT_IDLE && futex->address - call->stack_pointer < NEAREST_FRAMES;
}

const struct wait_reader futex_reader = {.decoders = DECODERS({SYSCALL_futex, decode_futex})};
