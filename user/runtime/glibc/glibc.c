/* Which of glibc's locks a futex wait is for. The words alone mislead, so the operation, the value and the
 * caller must all agree. */
#include "runtime/glibc/glibc.h"

#include <linux/futex.h>

#include "base/text.h"
#include "model/mapping.h"
#include "runtime/glibc/frames.h"

static bool is_glibc(const struct process *process)
{
	return process->libc.family == LIBC_GLIBC;
}

struct lock_identity glibc_mutex(const struct futex_wait *futex, const struct lock_words *words)
{
	bool owner_in_word = futex->inherits || futex->expected != LOCK_CONTENDED;

	/* The kernel keeps its own record of a robust or priority-inheriting mutex, and other processes can
	 * release a shared one. So their words prove nothing. */
	return (struct lock_identity){
		OWNER_RECORDED, owner_in_word ? (int)(words->word & FUTEX_TID_MASK) : words->mutex_owner,
		"mutex", .guessed = futex->shared || owner_in_word};
}

struct lock_identity glibc_opaque_lock(const struct stack *stack, const char *name)
{
	return (struct lock_identity){OWNER_UNKNOWN, .name = name, .guessed = true,
	                              .renewed_at_fork = frames_pass_through(stack, "pthread_once")};
}

static bool is_idle_call(const struct stack *stack)
{
	/* Up to glibc 2.24 these functions wait on counters, which can be 2 (LOCK_CONTENDED) by chance. */
	return text_after(stack->frames.items[0].function, "pthread_cond_") ||
	       frames_pass_through(stack, "pthread_barrier_") || frames_pass_through(stack, "sem_");
}

/* Whether the thread waits for one of libc's internal locks. A stack that ends inside libc does not count: it
 * may be damaged, and the wait could be for any lock. */
static bool is_libc_at_work(const struct stack *stack)
{
	return module_is_c_runtime(stack->frames.items[0].module) &&
	       !text_is(stack->frames.items[0].function, "__lll_lock_wait") &&
	       (stack->complete || frames_caller(stack)) && !frames_pass_through(stack, "syscall") &&
	       !frames_pass_through(stack, "pthread_rwlock_");
}

static bool is_mutex_call(const struct stack *stack, const struct futex_wait *futex)
{
	/* A condition variable takes its mutex again before it returns. */
	return (futex->plain || futex->inherits) &&
	       (frames_pass_through(stack, "pthread_mutex_lock") || frames_pass_through(stack, "mtx_lock") ||
	        frames_pass_through(stack, "__pthread_mutex_") ||
	        (futex->plain && futex->expected == LOCK_CONTENDED &&
	         frames_pass_through(stack, "pthread_cond_")));
}

/* From glibc 2.31 the timed calls jump to a common function, which has no name in a stripped libc. */
static bool is_timed_mutex_call(const struct thread *waiter, const struct lock_words *words)
{
	const struct stack *stack = &waiter->stack;

	if (waiter->wait.deadline.form == DEADLINE_NONE)
		return false;
	return frames_pass_through(stack, "pthread_mutex_") ||
	       frames_pass_through(stack, "__pthread_mutex_") ||
	       frames_pass_through(stack, "mtx_timedlock") ||
	       (module_is_c_runtime(stack->frames.items[0].module) && !frames_call(stack).entry &&
	        words->mutex_owner);
}

static struct lock_identity identify_lock(unused const struct process *process, const struct thread *waiter,
                                          const struct lock_words *words)
{
	const struct stack *stack = &waiter->stack;
	const struct futex_wait *futex = &waiter->wait.futex;
	bool is_rwlock = frames_pass_through(stack, "pthread_rwlock_");

	if (!stack->frames.count || is_idle_call(stack))
		return (struct lock_identity){.owner = NOT_A_LOCK};
	if (is_rwlock && words->rwlock_writer)
		return (struct lock_identity){OWNER_RECORDED, words->rwlock_writer, "rwlock",
		                              words->rwlock_address, .guessed = futex->shared};
	if (is_mutex_call(stack, futex) || is_timed_mutex_call(waiter, words))
		return glibc_mutex(futex, words);
	if (futex->plain && futex->expected == LOCK_CONTENDED && !futex->shared && is_libc_at_work(stack)) {
		if (words->is_stream_lock && !frames_in_allocator(stack))
			return (struct lock_identity){OWNER_RECORDED, words->stream_owner ?: -1,
			                              .name = "stream lock"};
		return (struct lock_identity){OWNER_IN_RUNTIME, .name = "libc lock"};
	}
	/* Other processes can wake a shared futex. The exception is the guard of a C++ static, which uses a
	 * shared futex but is private to its process. */
	if (futex->shared && (!frames_pass_through(stack, "syscall") || futex->expected <= 3))
		return (struct lock_identity){.owner = NOT_A_LOCK};
	if (is_rwlock)
		return (struct lock_identity){OWNER_UNKNOWN, .name = "rwlock",
		                              .address = words->rwlock_address, .guessed = true};
	/* The counter of a condition variable can be 2 by chance, in Rust and from glibc 2.41. */
	if (frames_name_a_condition(stack))
		return (struct lock_identity){.owner = NOT_A_LOCK};
	return glibc_opaque_lock(stack, frames_pass_through(stack, "pthread_once") ? "one-time initialiser"
	                                                                           : "lock");
}

const struct runtime glibc_runtime = {

	.proves_owners = true,
	.is_in = is_glibc,
	.read_thread_id = glibc_read_thread_id,
	.call_of = frames_call,
	.use_by = frames_libc_use,
	.read_lock = glibc_read_lock,
	.identify_lock = identify_lock,
};
