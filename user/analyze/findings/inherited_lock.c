/* `inherited-lock`: a forked child waits for a lock that a thread of its parent held at the fork. */
#include "analyze/explain/lock_finding.h"

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	builder->finding.summary = arena_printf(
		analysis->arena,
		"%s, a forked child, waits in %s for what only a thread of its parent could release",
		lock_finding_who(analysis, builder), lock_finding_call(analysis, builder));
	builder->finding.fix = "between fork and exec call only async-signal-safe functions: start children "
			       "with posix_spawn (in Python, the \"spawn\" start method), fork before any "
			       "thread starts, or guard the lock with pthread_atfork";
	return lock_finding_finish(analysis, builder);
}

const struct finding_class inherited_lock_class = {explain, hang_has_recovered};
