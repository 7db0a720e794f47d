/* `self-deadlock`: a thread waits for a lock that it holds. */
#include "analyze/explain/lock_finding.h"

static bool has_signal_frame(const struct node *thread)
{
	vec_foreach(frame, &thread->thread->stack.frames)
		if (frame->signal)
			return true;
	return false;
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	const struct node *waiter = lock_finding_first(builder, NODE_THREAD);

	builder->finding.summary =
		arena_printf(analysis->arena, "%s waits in %s for a lock that it holds itself",
	                     lock_finding_who(analysis, builder), lock_finding_call(analysis, builder));
	if (waiter && has_signal_frame(waiter))
		builder->finding.fix = "call only async-signal-safe functions in the signal handler: set a "
				       "flag there, or use signalfd";
	else
		builder->finding.fix = "release the lock before this call, on every path; "
				       "PTHREAD_MUTEX_ERRORCHECK turns such a hang into an error";
	return lock_finding_finish(analysis, builder);
}

const struct finding_class self_deadlock_class = {explain, hang_has_recovered};
