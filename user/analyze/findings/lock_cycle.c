/* `lock-cycle`: threads or processes wait for each other, through locks, joins, children, pipes or sockets.
 */
#include "analyze/explain/cycle_advice.h"
#include "analyze/explain/lock_finding.h"
#include "base/text.h"

static void word_cycle(struct arena *arena, struct finding_builder *builder, const char *who)
{
	struct finding *finding = &builder->finding;
	const struct node *lock = lock_finding_first(builder, NODE_LOCK);
	const struct process *other = NULL;
	bool through_fork = false;
	int threads = 0, joiners = 0;

	vec_foreach(node, &builder->lead->solved.root->nodes) {
		if ((*node)->type != NODE_THREAD)
			continue;
		threads++;
		joiners += (*node)->thread->wait.kind == WAIT_JOIN;
		other = (*node)->process != builder->lead->process ? (*node)->process : other;
		vec_foreach(frame, &(*node)->thread->stack.frames)
			through_fork |= text_is(frame->function, "fork");
	}
	/* A lock with no owner draws every thread of its process into the cycle, also those that only join.
	 */
	if (lock && lock->has_no_owner && !other && threads - joiners > 1)
		threads -= joiners;
	if (threads == 1)
		finding->summary =
			arena_printf(arena, "%s waits for something that only it could provide", who);
	else if (!other)
		finding->summary =
			arena_printf(arena, "%d %s of %s wait for each other%s", threads,
		                     thread_is_goroutine(builder->lead->thread) ? "goroutines" : "threads",
		                     who, through_fork ? ", through fork's handlers" : "");
	else
		finding->summary =
			arena_printf(arena, "%s%s pid %d (%s)%s wait for each other", who,
		                     threads > 2 ? "," : " and", other->pid, other->name,
		                     threads > 2 ? arena_printf(arena, " and %d more", threads - 2) : "");
	if (lock && !lock->rule.guessed && !lock->language_wait && threads > 1)
		vec_push(arena, &finding->notes, "This assumes that only its owner unlocks a mutex.");
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	word_cycle(analysis->arena, builder, lock_finding_who(analysis, builder));
	builder->finding.fix = cycle_advice(analysis, builder);
	return lock_finding_finish(analysis, builder);
}

const struct finding_class lock_cycle_class = {explain, hang_has_recovered};
