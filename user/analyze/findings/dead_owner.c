/* `dead-owner`: a thread waits for a lock whose owner has exited. */
#include "analyze/explain/lock_finding.h"
#include "base/text.h"

static const char *fix_for(const struct node *lock)
{
	if (text_is(lock->name, "mutex"))
		return "unlock on every way out of the thread, with pthread_cleanup_push if it can be "
		       "cancelled, or make the mutex robust";
	if (text_in(lock->name, "rwlock", "stream lock"))
		return "unlock on every way out of the thread, with pthread_cleanup_push if it can be "
		       "cancelled";
	return "do not leave a call of libc by longjmp from a signal handler, or by asynchronous "
	       "cancellation: that leaves its lock held";
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	builder->finding.summary =
		arena_printf(analysis->arena, "%s waits in %s for a lock whose owner has exited",
	                     lock_finding_who(analysis, builder), lock_finding_call(analysis, builder));
	builder->finding.fix = fix_for(builder->lead);
	return lock_finding_finish(analysis, builder);
}

const struct finding_class dead_owner_class = {explain, hang_has_recovered};
