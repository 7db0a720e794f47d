#include "analyze/findings/kernel_stall.h"

#include "analyze/why/kernel_trail.h"
#include "analyze/why/remedy.h"
#include "analyze/why/trail_chain.h"

const char *kernel_stall_explain(struct inquiry *inquiry, const struct stall *stall, size_t waiters,
                                 struct finding *finding)
{
	const struct trail *origin = stall->origin;
	struct remedy remedy = remedy_of(inquiry, origin);
	struct arena *arena = inquiry->arena;

	finding->summary = arena_printf(arena, "%s, and that holds up %s", stall->kernel->summary,
	                                trail_name(arena, origin->process, origin->thread));
	if (waiters > 1)
		finding->summary = arena_printf(arena, "%s and %zu more thread%s", finding->summary,
		                                waiters - 1, waiters > 2 ? "s" : "");
	if (stall->kind == KIND_LOCK_CYCLE)
		finding->summary =
			arena_printf(arena, "%s that passes through the kernel", stall->kernel->summary);
	finding->unblock = remedy.command;
	finding->unblock_effect = remedy.effect;
	finding->fix = remedy.fix
	                       ?: "find what the kernel function at the top of this stack waits for; the "
	                          "kernel's log may say";
	/* A victim's timeout does not end the cause. */
	finding->ends = ENDS_UNKNOWN;
	finding->ends_at = 0;
	if (origin->end.note)
		vec_push(arena, &finding->notes, origin->end.note);
	if (!thread_can_be_killed(inquiry->analysis, origin->thread))
		vec_push(arena, &finding->notes, "No signal ends this wait, not even SIGKILL.");
	return stall->kernel->fingerprint;
}
