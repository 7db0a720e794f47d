/* The way out of a trail that passes through the kernel. */
#include "analyze/why/kernel_trail.h"
#include "analyze/why/remedy.h"

/* Whether the end has a way out that loses less than aborting the FUSE connection that leads to it. */
static bool is_gentler_than_abort(const struct end *end)
{
	return end->type == CAUSE_STOPPED || end->type == CAUSE_TERMINAL || end->type == CAUSE_HOLDER ||
	       end->type == CAUSE_PEER;
}

/* A faulting thread can always be killed. To kill its handler would fill the page with zeros, or
 * do nothing. */
static struct remedy for_userfault(struct inquiry *inquiry, const struct trail *faulter)
{
	return (struct remedy){
		arena_printf(inquiry->arena, "kill -KILL %d", faulter->process->pid),
		arena_printf(inquiry->arena,
	                     "ends the process that faults, and loses whatever is not saved; to lose "
	                     "nothing, have pid %d supply the page",
	                     faulter->end.process->pid),
		"have the handler answer every fault, and never block on what the faulting process holds"};
}

static struct remedy kill_end(struct inquiry *inquiry, const struct end *end, const char *effect,
                              const char *fix)
{
	struct remedy remedy = remedy_kill(inquiry, end->process, &end->holders, effect);

	remedy.fix = fix;
	return remedy;
}

static struct remedy for_bare_stack(struct inquiry *inquiry, const struct end *end)
{
	const char *place = end->thread->kernel_stack.frames.count
	                            ? "the kernel stack shows what it waits for"
	                            : arena_printf(inquiry->arena,
	                                           "`cat /proc/%d/stack` shows where in the kernel it sleeps",
	                                           end->thread->tid);

	if (end->thread->is_killable && end->process->pid != 1 &&
	    process_can_be_killed(inquiry->analysis, end->process))
		return (struct remedy){
			arena_printf(inquiry->arena, "kill -KILL %d", end->process->pid),
			.effect = "ends the process, and loses whatever is not saved; no other signal gets "
				  "through"};
	return (struct remedy){.effect = arena_printf(inquiry->arena, "%s%s", place,
	                                              end->thread->wait.sleep == SLEEP_UNINTERRUPTIBLE
	                                                      ? "; in D state even SIGKILL may do nothing"
	                                                      : "")};
}

struct remedy kernel_remedy_of_end(struct inquiry *inquiry, const struct trail *trail)
{
	const struct end *end = &trail->end;

	if (end->detail == END_AT_WORK)
		return (struct remedy){};
	if (end->resource)
		return resource_advice(inquiry->analysis, end->resource);
	if (end->detail == END_USERFAULT)
		return for_userfault(inquiry, trail->stall.origin ?: trail);
	if (end->detail == END_CORE_PIPE)
		return kill_end(inquiry, end, "ends the reader, and so the dump, whose core is lost",
		                "have the program in kernel.core_pattern read its input to the end and exit, "
		                "under a timeout");
	if (end->detail == END_UNREAPED)
		return kill_end(inquiry, end,
		                "ends the parent, so that init reaps the zombie and the namespace can end",
		                "have the parent reap each child that it has put into another PID namespace");
	if (end->detail == END_KERNEL_LOCK)
		return kill_end(inquiry, end, "ends the owner, and so frees the lock",
		                "do not share a descriptor between a call that blocks and others");
	return for_bare_stack(inquiry, end);
}

struct remedy kernel_remedy_amend(struct inquiry *inquiry, const struct trail *trail, struct remedy remedy)
{
	const struct kernel_cause *cause = trail->stall.kernel;
	const struct resource *mount =
		cause && cause->resource && cause->resource->kind == RESOURCE_FUSE ? cause->resource : NULL;
	struct remedy aborting = mount ? resource_advice(inquiry->analysis, mount) : remedy;

	if (!mount || !remedy.command || !is_gentler_than_abort(&trail->end))
		return aborting;
	remedy.effect =
		arena_printf(inquiry->arena, "%s; failing that, `%s` fails every request to the mount",
	                     remedy.effect, aborting.command);
	return remedy;
}
