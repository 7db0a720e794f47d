/* `self-deadlock`: a thread waits for a lock that it holds. */
#include "analyze/explain/lock_finding.h"
#include "analyze/graph/language.h"
#include "base/text.h"
#include "runtime/glibc/frames.h"

static const char *fix_for(const struct node *waiter, const struct node *lock)
{
	if (waiter && frames_in_signal_handler(&waiter->thread->stack))
		return "call only async-signal-safe functions in the signal handler: set a flag there, or "
		       "use signalfd";
	if (!lock)
		return "lock the file through one descriptor only, or release the first lock before this "
		       "call: each open() of a file is another owner, even in the same process";
	if (text_is(lock->name, "rwlock") && waiter && lock->has_no_owner &&
	    frames_pass_through(&waiter->thread->stack, "pthread_rwlock_rd"))
		return "do not take the read lock again while holding it: this rwlock prefers writers, so "
		       "the second read waits behind any writer";
	if (text_is(lock->name, "rwlock"))
		return "release the rwlock before this call, or take it for writing from the start: a read "
		       "lock cannot be upgraded";
	if (text_is(lock->name, "one-time initialiser"))
		return "do not call anything from the initialiser that needs the same initialisation";
	if (text_ends(lock->name, "mutex"))
		return "release the mutex before this call, on every path; PTHREAD_MUTEX_ERRORCHECK turns "
		       "such a hang into an error";
	if (lock->has_no_owner)
		return "release the lock, or drop its guard, before this call: it cannot be taken twice by "
		       "one thread";
	return "do not call back into this part of libc from a hook or callback that it runs with its lock "
	       "held";
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	const struct node *waiter = lock_finding_first(builder, NODE_THREAD),
			  *lock = lock_finding_first(builder, NODE_LOCK);
	const char *who = lock_finding_who(analysis, builder);
	bool is_guess = lock && lock->has_no_owner && waiter && process_live_threads(waiter->process) > 1;

	is_guess |= waiter && lock && lock->language_wait && lock->language_wait->basis != HOLDER_RECORDED &&
	            builder->finding.certainty != CERTAINTY_PROVEN;
	if (is_guess && thread_is_goroutine(waiter->thread))
		who = thread_title(analysis->arena, waiter->process, waiter->thread);
	else if (is_guess)
		who = arena_printf(analysis->arena, "thread %d (%s) of %s", waiter->thread->tid,
		                   thread_name(waiter->process, waiter->thread), who);
	builder->finding.summary =
		arena_printf(analysis->arena, "%s waits in %s for a lock that it %sholds itself", who,
	                     lock_finding_call(analysis, builder), is_guess ? "probably " : "");
	builder->finding.fix = fix_for(waiter, lock);
	return lock_finding_finish(analysis, builder);
}

const struct finding_class self_deadlock_class = {explain, hang_has_recovered};
