/* `inherited-lock`: a forked child waits for a lock that a thread of its parent held at the fork. */
#include "analyze/explain/lock_finding.h"
#include "base/text.h"

static const char *fix_for(const struct node *lock)
{
	if (lock->language_wait || text_after(process_program(lock->process), "python") ||
	    text_after(lock->name, "interpreter"))
		return "start children with multiprocessing's \"spawn\" start method or with subprocess, or "
		       "fork before any thread starts";
	if (text_after(lock->name, "OpenMP"))
		return "fork before the first parallel region, or exec in the child: OpenMP's threads do not "
		       "survive a fork";
	if (text_in(lock->name, "mutex", "rwlock", "lock"))
		return "guard the lock with pthread_atfork, fork before any thread starts, or start children "
		       "with posix_spawn";
	return "between fork and exec call only async-signal-safe functions: start children with "
	       "posix_spawn, or fork before any thread starts";
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	builder->finding.summary = arena_printf(
		analysis->arena,
		"%s, a forked child, waits in %s for what only a thread of its parent could release",
		lock_finding_who(analysis, builder), lock_finding_call(analysis, builder));
	builder->finding.fix = fix_for(builder->lead);
	return lock_finding_finish(analysis, builder);
}

const struct finding_class inherited_lock_class = {explain, hang_has_recovered};
