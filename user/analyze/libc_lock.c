/* libc's own locks, such as an arena's, name no owner. One waits for any thread that may hold it, and only a
 * whole stack with no such call in it rules a thread out. */
#include "analyze/frames.h"
#include "analyze/party.h"
#include "analyze/waits.h"

static enum libc_use use_by(struct analysis *analysis, const struct node *lock, const struct thread *thread)
{
	if (thread->state == THREAD_DEAD)
		return LIBC_USE_NONE;
	if (!analysis_has_stack(analysis, lock->process, thread))
		return LIBC_USE_UNKNOWN;
	return frames_libc_use(thread,
	                       thread->wait.kind == WAIT_LOCK && thread->wait.address == lock->address);
}

static void add_holders(struct analysis *analysis, struct node *lock, enum libc_use cause)
{
	vec_foreach(thread, &lock->process->threads) {
		enum libc_use use = use_by(analysis, lock, thread);
		bool waits_for_it = thread->wait.address == lock->address;
		bool is_cause = use == cause && (use != LIBC_USE_INTERRUPTED || waits_for_it) &&
		                (!lock->has_kind || waits_for_it);

		if (use == LIBC_USE_NONE || (use == LIBC_USE_UNKNOWN && waits_for_it))
			continue;
		vec_push(analysis->arena, &lock->edges,
		         (struct edge){thread_node(analysis, lock->process, thread),
		                       cause == LIBC_USE_INTERRUPTED
		                               ? "is held by the call that a signal interrupted in %s"
		                               : "can be held only by a thread inside libc, as %s is",
		                       .proviso = !is_cause && lock->has_kind});
	}
}

void libc_lock_expand(struct analysis *analysis, struct node *lock)
{
	const struct process *process = lock->process;
	bool interrupted = false, reentered = false, others_inside = false;

	if (lock->address == process->libc.list_lock)
		lock->name = "arena list lock";
	else if (lock->address == process->libc.main_arena_lock || frames_in_allocator(&lock->thread->stack))
		lock->name = "malloc arena lock";
	vec_foreach(thread, &process->threads) {
		enum libc_use use = use_by(analysis, lock, thread);
		bool waits_for_it = thread->wait.address == lock->address;

		interrupted |= waits_for_it && use == LIBC_USE_INTERRUPTED;
		reentered |= waits_for_it && use == LIBC_USE_INSIDE;
		others_inside |= !waits_for_it && use >= LIBC_USE_INSIDE;
	}
	if (interrupted || (reentered && !others_inside && !process->forked)) {
		lock->has_kind = true;
		lock->kind = KIND_SELF_DEADLOCK;
		add_holders(analysis, lock, interrupted ? LIBC_USE_INTERRUPTED : LIBC_USE_INSIDE);
	} else if (others_inside) {
		add_holders(analysis, lock, LIBC_USE_INSIDE);
	} else if (process->forked) {
		lock_was_inherited(analysis, lock, NULL, NULL);
		/* Only a thread that may hold it could release it, unlike a mutex. */
		lock->edges.count = 0;
		add_holders(analysis, lock, LIBC_USE_NONE);
	} else {
		/* A cancelled thread or a longjmp left it held, or a thread that we could not rule out holds
		 * it. */
		lock->dead_end = lock->guessed = true;
		add_holders(analysis, lock, LIBC_USE_NONE);
		lock->can_move = lock->edges.count;
		lock->has_kind = true;
		lock->kind = KIND_DEAD_OWNER;
		vec_push(analysis->arena, &lock->cause,
		         (struct link){party_of_node(analysis, lock), party_of_process(analysis, process),
		                       "is held, though no thread is in a call that could hold it",
		                       .guessed = true});
	}
}
