/* libc's internal locks, such as a malloc arena's, do not record their owner. Such a lock waits for every
 * thread that may hold it. A thread is ruled out only if its stack is complete and has no libc call
 * that takes locks. */
#include "analyze/graph/describe.h"
#include "analyze/waits/waits.h"
#include "runtime/glibc/frames.h"

struct libc_user {
	const struct thread *thread;
	enum runtime_use of_awaited_lock;
	enum runtime_use of_other_locks;
};

/* The threads that may hold some internal lock of libc. */
struct libc_users {
	VEC(struct libc_user) list;
};

static const struct libc_users *users_of(struct analysis *analysis, const struct process *process)
{
	struct process_info *info = analysis_consult(analysis, process);
	const struct runtime *runtime = runtime_of(process);

	if (info->libc_users)
		return info->libc_users;
	info->libc_users = arena_new(analysis->arena, struct libc_users);
	vec_foreach(thread, &process->threads) {
		struct libc_user user = {thread, RUNTIME_USE_UNKNOWN, RUNTIME_USE_UNKNOWN};

		if (thread->state == THREAD_DEAD)
			continue;
		if (analysis_has_stack(analysis, process, thread))
			user = (struct libc_user){
				thread,
				runtime->use_by(thread, wait_indefinite_kind(&thread->wait) == WAIT_LOCK),
				runtime->use_by(thread, false)};
		if (user.of_other_locks != RUNTIME_USE_NONE)
			vec_push(analysis->arena, &info->libc_users->list, user);
	}
	return info->libc_users;
}

static enum runtime_use use_by(const struct libc_user *user, const struct node *lock)
{
	return wait_indefinite_futex(&user->thread->wait) == lock->address ? user->of_awaited_lock
	                                                                   : user->of_other_locks;
}

static void add_holders(struct analysis *analysis, struct node *lock, enum runtime_use cause)
{
	const struct libc_users *users = users_of(analysis, lock->process);

	vec_foreach(user, &users->list) {
		const struct thread *thread = user->thread;
		enum runtime_use use = use_by(user, lock);
		bool waits_for_it = wait_indefinite_futex(&thread->wait) == lock->address;
		bool is_cause = use == cause && (use != RUNTIME_USE_INTERRUPTED || waits_for_it) &&
		                (!lock->cause || waits_for_it);

		if (use == RUNTIME_USE_NONE || (use == RUNTIME_USE_UNKNOWN && waits_for_it))
			continue;
		vec_push(analysis->arena, &lock->edges,
		         (struct edge){thread_node(analysis, lock->process, thread),
		                       cause == RUNTIME_USE_INTERRUPTED
		                               ? "is held by the call that a signal interrupted in %s"
		                               : "can be held only by a thread inside libc, as %s is",
		                       .is_weak = !is_cause && lock->cause});
	}
}

void libc_lock_expand(struct analysis *analysis, struct node *lock)
{
	const struct process *process = lock->process;
	const struct libc_users *users = users_of(analysis, process);
	bool interrupted = false, reentered = false, others_inside = false;

	if (lock->address == process->libc.list_lock)
		lock->name = "arena list lock";
	else if (lock->address == process->libc.main_arena_lock || frames_in_allocator(&lock->waiter->stack))
		lock->name = "malloc arena lock";
	vec_foreach(user, &users->list) {
		enum runtime_use use = use_by(user, lock);
		bool waits_for_it = wait_indefinite_futex(&user->thread->wait) == lock->address;

		interrupted |= waits_for_it && use == RUNTIME_USE_INTERRUPTED;
		reentered |= waits_for_it && use == RUNTIME_USE_INSIDE;
		others_inside |= !waits_for_it && use >= RUNTIME_USE_INSIDE;
	}
	if (interrupted || (reentered && !others_inside && !process->forked)) {
		analysis_make_cause(analysis, lock, KIND_SELF_DEADLOCK);
		add_holders(analysis, lock, interrupted ? RUNTIME_USE_INTERRUPTED : RUNTIME_USE_INSIDE);
	} else if (others_inside) {
		add_holders(analysis, lock, RUNTIME_USE_INSIDE);
	} else if (process->forked) {
		lock_was_inherited(analysis, lock, NULL, NULL);
		/* Replace the weak edge to the whole process: unlike a mutex, this lock can be released only
		 * by a thread that may hold it. */
		lock->edges.count = 0;
		add_holders(analysis, lock, RUNTIME_USE_NONE);
	} else {
		/* A cancelled thread or a longjmp left it held, or a thread that we could not
		 * rule out holds it. */
		lock->rule.dead_end = lock->rule.guessed = true;
		add_holders(analysis, lock, RUNTIME_USE_NONE);
		if (lock->edges.count)
			node_can_move(lock, MOVE_UNSEEN_HOLDER);
		analysis_make_cause(analysis, lock, KIND_DEAD_OWNER);
		vec_push(analysis->arena, &lock->cause->links,
		         (struct link){describe_node(analysis, lock), describe_process(analysis, process),
		                       "is held, though no thread is in a call that could hold it",
		                       .guessed = true});
	}
}
