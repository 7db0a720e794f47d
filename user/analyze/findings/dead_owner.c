/* `dead-owner`: a thread waits for a lock whose owner has exited. */
#include "analyze/explain/lock_finding.h"

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	builder->finding.summary =
		arena_printf(analysis->arena, "%s waits in %s for a lock whose owner has exited",
	                     lock_finding_who(analysis, builder), lock_finding_call(analysis, builder));
	builder->finding.fix = "unlock on every way out of the thread, with pthread_cleanup_push if it can "
			       "be cancelled, or make the mutex robust";
	return lock_finding_finish(analysis, builder);
}

const struct finding_class dead_owner_class = {explain, hang_has_recovered};
