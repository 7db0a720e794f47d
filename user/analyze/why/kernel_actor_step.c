/* Waits inside the kernel that another thread is to end: a lock's owner, the child of a vfork, the handler of
 * a userfault, the reader of a core dump, or the parent of a zombie. */
#include "analyze/why/kernel_trail.h"
#include "analyze/why/trail_chain.h"

static const struct trail *trail_of_actor(struct inquiry *inquiry, const struct trail *trail,
                                          struct known_actor actor)
{
	if (actor.thread)
		return trail_of_thread(inquiry, actor.process, actor.thread);
	return trail_of_process(inquiry, actor.process,
	                        actor.process == trail->process ? trail->thread : NULL);
}

/* A process that has handed its userfaultfd to another often keeps it open too. */
static const struct trail *heaviest_actor(struct inquiry *inquiry, const struct trail *trail,
                                          const actor_vec *actors, process_vec *ret)
{
	const struct trail *best = NULL;

	vec_foreach(actor, actors) {
		const struct trail *next =
			actor->thread || actor->process != trail->process || actors->count == 1
				? trail_of_actor(inquiry, trail, *actor)
				: NULL;

		if (next)
			vec_push(inquiry->arena, ret, actor->process);
		if (next && trail_outweighs(next, best))
			best = next;
	}
	return best;
}

/* `what` is what the actor keeps the thread from. */
static void stall_on_end(struct inquiry *inquiry, struct trail *trail, const char *what, nsec_t since)
{
	const struct end *end = &trail->end;
	const struct process *culprit = end->type == CAUSE_CYCLE ? trail->next->process : end->process;
	struct arena *arena = inquiry->arena;

	analysis_has_identity(inquiry->analysis, culprit);
	kernel_trail_stall(
		inquiry, trail,
		(struct kernel_cause){
			arena_printf(arena, "%s %s", trail_name(arena, end->process, end->thread),
	                             end->clause ?: "waits"),
			arena_printf(arena, "%d %" PRId64, culprit->pid, culprit->start),
			.fingerprint = arena_printf(arena, "%s %s", what, process_program(culprit))},
		since);
}

static void blame_actor(struct inquiry *inquiry, struct trail *trail, const char *deed,
                        enum end_detail detail)
{
	if (!trail_next_is_asleep(trail) || trail->next->is_open)
		return;
	trail_blame_next(inquiry, trail, CAUSE_HOLDER, deed);
	trail->end.detail = detail;
}

/* The zombie is the cause unless its parent is itself held up. */
static void zombie_step(struct inquiry *inquiry, struct trail *trail, const struct process *zombie)
{
	const struct process *parent = analysis_process(inquiry->analysis, zombie->parent);
	const struct trail *next =
		parent && process_live_thread(parent) ? trail_of_process(inquiry, parent, NULL) : NULL;

	trail_hop(inquiry, trail, "is ending its PID namespace, and waits for %s",
	          (struct spot){.process = zombie});
	if (next)
		trail_join(inquiry, trail, "has ended, and has not been reaped by its parent, %s", next);
	else
		trail_end(inquiry, trail, CAUSE_ZOMBIE, WEIGHT_ABANDONED,
		          "a zombie whose parent cannot be seen");
	if (next && trail->end.type != CAUSE_CYCLE && trail->end.type != CAUSE_STOPPED &&
	    !trail->stall.origin) {
		trail_blame_next(
			inquiry, trail, CAUSE_ZOMBIE,
			arena_printf(inquiry->arena, "does not reap pid %d (%s)", zombie->pid, zombie->name));
		trail->end.spot = (struct spot){.process = zombie};
		trail->end.detail = END_UNREAPED;
		trail->weight = WEIGHT_ABANDONED;
	}
	stall_on_end(inquiry, trail, "namespace",
	             trail->end.type == CAUSE_STOPPED ? trail->end.thread->since : 0);
}

static void finish(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait,
                   const process_vec *holders)
{
	nsec_t last_ran = trail->end.thread->since;

	switch (wait->kind) {
	case KERNEL_WAIT_LOCK:
		blame_actor(inquiry, trail,
		            arena_printf(inquiry->arena, "holds %s", wait->object ?: "a kernel lock"),
		            END_KERNEL_LOCK);
		if (!kernel_trail_gets_on(trail)) {
			trail->weight = MAX(trail->weight, WEIGHT_HELD);
			stall_on_end(inquiry, trail, "lock", last_ran);
		}
		break;
	case KERNEL_WAIT_USERFAULT:
		blame_actor(inquiry, trail, "has left a userfault unanswered", END_USERFAULT);
		stall_on_end(inquiry, trail, "userfault", trail->end.type == CAUSE_STOPPED ? last_ran : 0);
		break;
	case KERNEL_WAIT_CORE_PIPE:
		blame_actor(inquiry, trail, "keeps a core dump's pipe open", END_CORE_PIPE);
		if (trail->end.detail == END_CORE_PIPE && !trail->stall.origin)
			trail->end.holders = *holders;
		if (!kernel_trail_gets_on(trail))
			stall_on_end(inquiry, trail, "core dump", last_ran);
		break;
	/* The child of a vfork may do what it likes before it calls exec, and a dump or a freeze takes its
	 * time. */
	case KERNEL_WAIT_VFORK:
	case KERNEL_WAIT_SIBLING:
	case KERNEL_WAIT_FREEZE:
	case KERNEL_WAIT_NAMESPACE_EXIT:
		if (trail->end.type == CAUSE_STOPPED || trail->end.type == CAUSE_CYCLE)
			stall_on_end(inquiry, trail, "task", last_ran);
		break;
	case KERNEL_WAIT_OTHER:
	case KERNEL_WAIT_KINDS:
		break;
	}
}

bool kernel_actor_step(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait)
{
	actor_vec actors = kernel_wait_actors(inquiry->analysis, wait);
	const char *format = kernel_wait_phrases[wait->kind];
	process_vec holders = {};
	const struct trail *next;

	vec_foreach(actor, &actors)
		if (wait->kind == KERNEL_WAIT_NAMESPACE_EXIT && !process_live_thread(actor->process)) {
			zombie_step(inquiry, trail, actor->process);
			return true;
		}
	next = heaviest_actor(inquiry, trail, &actors, &holders);
	if (!next)
		return false;
	if (wait->kind == KERNEL_WAIT_LOCK) {
		trail_hop(inquiry, trail, "waits for %s",
		          (struct spot){.name = wait->object ?: "a kernel lock", .type = NODE_LOCK});
		format = wait->actors_are_guessed ? "is held by readers, probably by %s" : "is held by %s";
	}
	trail_join(inquiry, trail, format, next)->guessed = wait->actors_are_guessed;
	finish(inquiry, trail, wait, &holders);
	return true;
}
