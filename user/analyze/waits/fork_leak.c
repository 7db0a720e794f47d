/* Detects leaked malloc locks. fork takes stdio's list lock, then list_lock and every arena's lock. The locks
 * have leaked if list_lock and the main arena's lock stay held while stdio's lock is free, or is held only by
 * a later fork that is blocked on list_lock: no fork is then left to release them. */
#include "analyze/graph/describe.h"
#include "analyze/waits/thread_ids.h"
#include "analyze/waits/waits.h"

#define EVENTS_SETTLE (300 * MSEC)

static bool has_leaked(struct analysis *analysis, const struct process *process)
{
	const struct fork_locks *locks = &process->fork_locks;
	const struct thread *forker;

	if (!process_live_thread(process) || !analysis_has_libc(analysis, process) ||
	    !process->libc.three_state || !process->libc.list_lock ||
	    !analysis_has(analysis, locks->fact, (struct need){NEED_FORK_LOCKS, .pid = process->pid}) ||
	    locks->held_reads < FORK_LOCK_READS)
		return false;
	forker = locks->stdio_owner ? thread_ids_find(analysis, process, locks->stdio_owner) : NULL;
	return !locks->stdio_owner || (forker && wait_indefinite_kind(&forker->wait) == WAIT_LOCK &&
	                               forker->wait.futex.address == process->libc.list_lock);
}

/* The process where the leak began: the parent if it has leaked the same locks, and otherwise the
 * process itself. */
static const struct process *origin_of(struct analysis *analysis, const struct process *process)
{
	const struct process *parent = process->forked ? analysis_process(analysis, process->parent) : NULL;

	return parent && has_leaked(analysis, parent) && parent->libc.list_lock == process->libc.list_lock
	               ? parent
	               : process;
}

/* Whether the leak is so recent that it should be reported later. The second ptmalloc_init event, which the
 * timeline needs, may not have arrived. Or the parent may still be in fork, so that the leak would be blamed
 * on the child alone. */
static bool is_still_happening(struct analysis *analysis, const struct process *process)
{
	const struct process *origin = origin_of(analysis, process);
	nsec_t recent = analysis->now - EVENTS_SETTLE;

	if (!process->traced && !origin->traced)
		return false;
	if (origin->forked && analysis_started(analysis, origin) > recent)
		return true;
	vec_foreach(event, &analysis->snapshot->history)
		if (event->pid == origin->pid && event_is_odd_unlock(event) && event->time > recent)
			return origin->fork_locks.flag == 0;
	return false;
}

static void expand_leak(struct analysis *analysis, struct node *leak)
{
	const struct process *process = leak->process;

	/* The leak is only a guess if atfork handlers take the locks, as in glibc 2.12, because a fork in
	 * progress then looks the same. It is also a guess in a stopped process, which may have been
	 * stopped in mid-fork. */
	leak->rule.guessed = process->libc.atfork_handlers;
	vec_foreach(thread, &process->threads)
		leak->rule.guessed |= thread->state == THREAD_STOPPED;
	analysis_make_cause(analysis, leak, KIND_FORK_LOCK_LEAK)->origin = origin_of(analysis, process);
	vec_push(analysis->arena, &leak->cause->links,
	         (struct link){describe_node(analysis, leak), describe_process(analysis, process),
	                       "were taken for a fork and never released, and no fork is left that would "
	                       "release them",
	                       .guessed = leak->rule.guessed});
}

struct node *fork_leak_node(struct analysis *analysis, const struct process *process)
{
	struct process_info *info = analysis_process_info(analysis, process);

	if (!info->leak_is_judged)
		info->has_leaked = has_leaked(analysis, process) && !is_still_happening(analysis, process);
	info->leak_is_judged = true;
	if (!info->has_leaked)
		return NULL;
	return analysis_node(analysis,
	                     (uint64_t[3]){process->pid, process->libc.list_lock, KIND_FORK_LOCK_LEAK + 1},
	                     &(struct node){.type = NODE_LOCK,
	                                    .name = "malloc locks",
	                                    .process = process,
	                                    .address = process->libc.list_lock,
	                                    .rule.dead_end = true},
	                     expand_leak);
}
