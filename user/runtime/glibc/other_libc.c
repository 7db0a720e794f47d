/* Locks in a program that has no shared 64-bit glibc. Its stack frames cannot confirm anything, so every
 * result is a guess. */
#include "runtime/glibc/frames.h"
#include "runtime/glibc/glibc.h"

static struct lock_identity identify_lock(const struct process *process, const struct thread *waiter,
                                          const struct lock_words *words)
{
	const struct futex_wait *futex = &waiter->wait.futex;
	bool is_contended = futex->plain && futex->expected == LOCK_CONTENDED;
	bool like_glibc = is_contended && process->libc.family != LIBC_MUSL && words->mutex_owner > 1;
	struct lock_identity lock =
		like_glibc ? glibc_mutex(futex, words) : glibc_opaque_lock(&waiter->stack, "lock");

	lock.guessed = true;
	/* musl's condition variables and joins, and Go's runtime, also wait on the value 2. */
	lock.may_be_idle = is_contended && !like_glibc;
	if (futex->shared)
		lock.owner = NOT_A_LOCK;
	return lock;
}

const struct runtime other_libc_runtime = {

	.read_thread_id = glibc_read_thread_id,
	.call_of = frames_call,
	.use_by = frames_libc_use,
	.read_lock = glibc_read_lock,
	.identify_lock = identify_lock,
};
