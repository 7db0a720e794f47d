/* Who may hold a lock that names no owner, such as Rust's mutex or an rwlock that is held for reading. A
 * thread is a *suspect* if it is in the function that a waiter asks for the lock in, if it mentions the lock
 * (collect/process/mentions.c), or if it cannot be read, as when it runs. All other threads are bystanders.
 */
#include "analyze/waits/bystanders.h"
#include "analyze/waits/waits.h"
#include "base/text.h"
#include "runtime/glibc/frames.h"
#include "runtime/runtime.h"

enum {
	/* Each lock costs a pass over the threads of its process. */
	MOST_LOCKS = 256,
	/* To name a likely holder, the stack of every thread may have to be read. */
	MOST_THREADS = 256,
};

struct inquest {
	struct analysis *analysis;
	const struct node *lock;
	thread_vec waiters;
	thread_vec suspects;
	thread_vec blocked_suspects; /* those of them that wait for another lock with no owner */
	thread_vec bystanders;
};

/* NULL unless the thread waits for a lock that names no owner. */
static const struct node *awaited_lock(const struct analysis *analysis, const struct thread *thread)
{
	const struct node *node = analysis_find_thread_node(analysis, thread);

	return node && node->edges.count && node->edges.items[0].to->has_no_owner ? node->edges.items[0].to
	                                                                          : NULL;
}

/* NULL if the thread has not been searched for this lock. */
static const struct mention *mention_of(const struct thread *thread, const struct node *lock)
{
	vec_foreach(mention, &thread->mentions)
		if (mention->futex == lock->waiter->wait.futex.address)
			return mention;
	return NULL;
}

static bool mentions(const struct thread *thread, const struct node *lock)
{
	const struct mention *mention = mention_of(thread, lock);

	return mention && mention->is_found;
}

static bool is_in_callers_function(const struct thread *thread, const struct node *lock)
{
	const struct frame *caller = runtime_of(lock->process)->call_of(&lock->waiter->stack).caller;

	vec_foreach(frame, &thread->stack.frames)
		if (caller && caller->function && text_is(frame->function, caller->function))
			return true;
	return false;
}

static bool is_suspect(struct analysis *analysis, const struct node *lock, const struct thread *thread)
{
	const struct process *process = lock->process;
	struct need need = {NEED_MENTIONS, process->pid, thread->tid,
	                    .which = lock->waiter->wait.futex.address};

	if (thread->state == THREAD_STOPPED || wait_at_first_look(thread)->call_number < 0 ||
	    !analysis_has_stack(analysis, process, thread) || !frames_caller(&thread->stack))
		return true;
	if (is_in_callers_function(thread, lock) || !analysis_has(analysis, thread->mentions_fact, need))
		return true;
	if (mention_of(thread, lock))
		return mentions(thread, lock);
	analysis_need(analysis, need);
	return true;
}

/* The main thread often knows every lock, because it made them and handed them to the other threads. */
static bool only_made_the_locks(const struct inquest *inquest, const struct thread *thread)
{
	const struct node *lock = inquest->lock;

	if (thread->tid != lock->process->pid || awaited_lock(inquest->analysis, thread) ||
	    is_in_callers_function(thread, lock))
		return false;
	vec_foreach(other, &inquest->blocked_suspects)
		if (mentions(thread, awaited_lock(inquest->analysis, *other)))
			return true;
	return false;
}

/* A bare futex may belong to a queue or an event, for which one thread may well wait while others sleep. */
static bool is_surely_a_lock(const struct node *lock)
{
	return !text_is(lock->name, "lock") || frames_name_a_lock(&lock->waiter->stack);
}

static struct inquest hold_inquest(struct analysis *analysis, const struct node *lock)
{
	struct inquest inquest = {.analysis = analysis, .lock = lock};
	thread_vec suspects = {}, blocked = {};

	vec_foreach(thread, &lock->process->threads) {
		const struct node *awaited = awaited_lock(analysis, thread),
				  *node = analysis_find_thread_node(analysis, thread);

		if (thread->state == THREAD_DEAD)
			continue;
		if (awaited == lock) {
			vec_push(analysis->arena, &inquest.waiters, thread);
		} else if (is_suspect(analysis, lock, thread)) {
			vec_push(analysis->arena, &suspects, thread);
			if (awaited)
				vec_push(analysis->arena, &inquest.blocked_suspects, thread);
		} else if (awaited) {
			vec_push(analysis->arena, &blocked, thread);
		} else if (!node || !wait_is_on_futex(&thread->wait) || !node->edges.count) {
			vec_push(analysis->arena, &inquest.bystanders, thread);
		}
	}
	vec_foreach(suspect, &suspects)
		vec_push(analysis->arena,
		         only_made_the_locks(&inquest, *suspect) ? &inquest.bystanders : &inquest.suspects,
		         *suspect);
	/* Optimised code can lose every trace of a lock that it holds. */
	if (!inquest.suspects.count && is_surely_a_lock(lock))
		inquest.suspects = inquest.blocked_suspects = blocked;
	return inquest;
}

/* If one of the lock's waiters holds it, that is likely one that a signal has interrupted, or a reader that
 * queues behind a writer, or else the one that has waited longest. */
static const struct thread *likeliest_waiter(const struct inquest *inquest)
{
	const struct thread *oldest = NULL, *reader = NULL;

	vec_foreach(waiter, &inquest->waiters) {
		if (frames_in_signal_handler(&(*waiter)->stack))
			return *waiter;
		if (!reader && frames_pass_through(&(*waiter)->stack, "pthread_rwlock_rd"))
			reader = *waiter;
		if (!oldest || (*waiter)->since < oldest->since)
			oldest = *waiter;
	}
	return reader ?: oldest;
}

const struct thread *lock_likely_holder(struct analysis *analysis, const struct node *lock)
{
	struct inquest inquest;

	if (!analysis_has_revision(analysis, REVISION_ANSWERS) || lock->process->threads.count > MOST_THREADS)
		return NULL;
	inquest = hold_inquest(analysis, lock);
	return inquest.blocked_suspects.count ? inquest.blocked_suspects.items[0]
	       : inquest.suspects.count       ? inquest.suspects.items[0]
	                                      : likeliest_waiter(&inquest);
}

/* A pool of idle workers may queue for a lock for ever. Its holder is idle too, so what was read of it still
 * holds, and nothing more need be read at later scans. */
static bool has_known_idle_suspect(const struct node *lock)
{
	vec_foreach(thread, &lock->process->threads)
		if (thread->tid != lock->process->pid && !thread_is_followed(lock->process, thread) &&
		    (mentions(thread, lock) || is_in_callers_function(thread, lock)))
			return true;
	return false;
}

/* Returns whether it has replaced the lock's edge to its process. */
static bool narrow(struct analysis *analysis, struct node *lock)
{
	bool is_all_stuck = lock->edges.items[0].to->solved.stuck[LEVEL_SUSPECTED];
	struct inquest inquest;
	const struct thread *waiter;

	/* If the whole process is stuck, the hang is found already, and new edges would change its
	 * fingerprint. The exception is an rwlock with no suspect, which one of its own waiters probably
	 * holds. */
	if (is_all_stuck && !text_is(lock->name, "rwlock"))
		return false;
	/* Threads whose stacks cannot be read would all suspect each other, on no evidence. */
	if (!frames_caller(&lock->waiter->stack))
		return false;
	inquest = hold_inquest(analysis, lock);
	vec_foreach(suspect, &inquest.suspects)
		note_if_awake(analysis, *suspect);
	waiter = inquest.suspects.count ? NULL : likeliest_waiter(&inquest);
	if (inquest.suspects.count ? is_all_stuck
	                           : !waiter || !is_surely_a_lock(lock) || !wait_has_lasted(analysis, waiter))
		return false;
	lock->edges.count = 0;
	vec_foreach(suspect, &inquest.suspects)
		analysis_edge(analysis, lock, thread_node(analysis, lock->process, *suspect),
		              inquest.suspects.count > 1 ? "names no owner, and may be held by %s"
		                                         : "names no owner, but is probably held by %s");
	if (waiter)
		analysis_edge(analysis, lock, thread_node(analysis, lock->process, waiter),
		              "names no owner, but is probably held by that same thread, %s");
	lock->rule.doubt = bystanders_note(analysis, lock->process, &inquest.bystanders);
	return true;
}

bool bystanders_of_locks(struct analysis *analysis)
{
	size_t known = analysis->nodes.count, locks = 0;
	bool changed = false;

	for (size_t i = 0; i < known && locks < MOST_LOCKS; i++) {
		struct node *lock = analysis->nodes.items[i];

		if (!lock->has_no_owner || lock->cause || lock->role == ROLE_MAY_BE_IDLE || !lock->address ||
		    process_live_threads(lock->process) == 1 ||
		    (!analysis->snapshot->asked &&
		     (!node_has_lasting_waiter(analysis, lock) || has_known_idle_suspect(lock))))
			continue;
		locks++;
		changed |= narrow(analysis, lock);
	}
	return changed;
}
