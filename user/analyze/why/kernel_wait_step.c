/* Starts the trail of a thread in D state or its like, and ends it if nothing more is known than
 * the stack. */
#include "analyze/why/kernel_trail.h"
#include "analyze/why/resource_state.h"

/* Healthy disk I/O is in D state much of the time, and even --min-age 0s must not make a finding of that. */
#define SHORTEST_STALL SECOND

bool kernel_trail_is_watched(struct inquiry *inquiry, const struct trail *trail)
{
	struct analysis *analysis = inquiry->analysis;
	const struct snapshot *snapshot = analysis->snapshot;
	const struct thread *thread = trail->thread;
	bool matters =
		trail->since <= analysis->now - snapshot->min_age ||
		(!snapshot->settle && (trail->since_is_lower_bound || (snapshot->asked && snapshot->scoped)));

	return (thread->progress_fact.state || (matters && !thread->moved)) &&
	       analysis_has(analysis, thread->progress_fact,
	                    (struct need){NEED_PROGRESS, trail->process->pid, .tid = thread->tid});
}

void kernel_trail_stall(struct inquiry *inquiry, struct trail *trail, struct kernel_cause cause, nsec_t since)
{
	const struct end *end = &trail->end;
	/* The thread at which a cycle closes is still being worked out only for those that are on
	 * the cycle. */
	const struct trail *closer =
		end->type == CAUSE_CYCLE ? table_get_number(&inquiry->trails, end->thread->tid) : NULL;

	if (trail->stall.origin || end->root)
		return;
	trail->stall =
		(struct stall){trail->self, closer && closer->is_open ? KIND_LOCK_CYCLE : KIND_KERNEL_STALL,
	                       trail->process, .since = MAX(trail->since, since),
	                       .kernel = arena_copy(inquiry->arena, &cause, sizeof(cause))};
	trail->weight = MAX(trail->weight, cause.resource ? WEIGHT_STALLED : WEIGHT_KERNEL);
}

void kernel_trail_end_at_work(struct inquiry *inquiry, struct trail *trail, enum cause_type type,
                              const char *goal)
{
	trail_end(inquiry, trail, type, WEIGHT_BUSY, goal);
	trail->end.detail = END_AT_WORK;
}

/* Returns false if the thread has been seen to get on, or has yet to be watched. */
static bool date_wait(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait)
{
	struct analysis *analysis = inquiry->analysis;
	const struct resource *resource = kernel_wait_resource(&analysis->snapshot->kernel, wait);
	const struct progress *runs = &wait->runs;

	if (wait->began) {
		trail->since = MIN(trail->since, wait->began);
		return true;
	}
	if (!runs->watched_since)
		return !trail->thread->moved;
	trail->since_is_lower_bound = true;
	if (!runs->changed_at || kernel_wait_is_retried(trail->thread, wait))
		trail->since = MIN(trail->since, analysis->now - (runs->watched_until -
		                                                  (runs->changed_at ?: runs->watched_since)));
	if (resource && resource->exceeded_since && !runs->changed_at)
		trail->since = MIN(trail->since,
		                   MAX(resource->exceeded_since, analysis_started(analysis, trail->process)));
	if (progress_state(analysis, runs) == STATE_NOT_WATCHED)
		kernel_trail_is_watched(inquiry, trail);
	return progress_state(analysis, runs) == STATE_SILENT;
}

static void end_at_stack(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait)
{
	const struct thread *thread = trail->thread;
	const struct resource *place = kernel_wait_resource(&inquiry->analysis->snapshot->kernel, wait);
	const char *function =
		thread->kernel_stack.frames.count ? thread->kernel_stack.frames.items->function : NULL;
	const char *call = kernel_step_call(inquiry, thread);
	struct arena *arena = inquiry->arena;
	const char *goal = wait->object ?: arena_printf(arena, "the kernel, in %s", function ?: call ?: "a page fault");

	if (place && !wait->object)
		goal = arena_printf(arena, "%s, probably on %s", goal, resource_name(arena, place));
	trail_hop(inquiry, trail, "waits for %s",
	          (struct spot){.name = goal,
	                        .type = wait->kind == KERNEL_WAIT_LOCK ? NODE_LOCK : NODE_CONDITION});
	trail_end(inquiry, trail, CAUSE_KERNEL, WEIGHT_KERNEL, goal);
	if (wait->kind == KERNEL_WAIT_LOCK && wait->actors_are_guessed)
		trail->end.note = "Readers hold that lock, and the kernel does not record who they are.";
	if (trail->since > inquiry->analysis->now - SHORTEST_STALL) {
		trail->weight = WEIGHT_UNKNOWN;
		trail->is_worth_observing = !thread->progress_fact.state;
		return;
	}
	kernel_trail_stall(
		inquiry, trail,
		(struct kernel_cause){wait->object ? arena_printf(arena, "the wait for %s does not end", goal)
	                                           : arena_printf(arena, "a sleep in %s, does not end", goal),
	                              goal, .fingerprint = function ?: call ?: "kernel"},
		0);
}

bool kernel_wait_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct kernel_wait *wait = kernel_wait_of(inquiry->analysis, trail->process, trail->thread);
	struct conclusion *conclusion = inquiry->analysis->conclusion;
	bool stands_still;

	if (!wait)
		return false;
	stands_still = date_wait(inquiry, trail, wait);
	if (!kernel_actor_step(inquiry, trail, wait) && !resource_step(inquiry, trail, wait) &&
	    !vfork_step(inquiry, trail))
		end_at_stack(inquiry, trail, wait);
	trail->passes_kernel = true;
	trail->end.note = trail->end.note ?: wait->missing;
	if (trail->stall.origin != trail->self)
		return true;
	if (!stands_still)
		trail->stall = (struct stall){};
	else if (kernel_wait_is_retried(trail->thread, wait) && !inquiry->analysis->snapshot->settle)
		conclusion->has_wait_of_unknown_age |=
			!analysis_is_old_enough(inquiry->analysis, trail->stall.since);
	return true;
}

bool kernel_trail_gets_on(const struct trail *trail)
{
	return trail->end.type == CAUSE_BUSY || trail->end.detail == END_AT_WORK;
}
