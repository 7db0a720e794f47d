/* Waits for a mount, a block device or a cgroup's limit, and for whatever that rests on. */
#include <sys/sysmacros.h>

#include "analyze/why/kernel_trail.h"
#include "analyze/why/resource_state.h"
#include "base/text.h"

static struct spot spot_of(struct arena *arena, const struct resource *resource)
{
	return (struct spot){.name = resource_name(arena, resource),
	                     .type = resource->kind == RESOURCE_MEMORY_LIMIT ? NODE_CONDITION
	                             : resource->kind == RESOURCE_DEVICE ||
	                                             resource->kind == RESOURCE_IO_LIMIT
	                                     ? NODE_DEVICE
	                                     : NODE_MOUNT};
}

static enum cause_type cause_of(const struct resource *resource)
{
	if (resource->kind == RESOURCE_MEMORY_LIMIT)
		return CAUSE_KERNEL;
	return resource->kind == RESOURCE_DEVICE || resource->kind == RESOURCE_IO_LIMIT ? CAUSE_DEVICE
	                                                                                : CAUSE_FILESYSTEM;
}

static const char *first_phrase(struct arena *arena, const struct kernel_wait *wait,
                                const struct resource *to)
{
	const char *name = resource_name(arena, to);

	if (wait->kind == KERNEL_WAIT_FREEZE)
		return arena_printf(arena, "waits to write to %s", name);
	if (wait->kind == KERNEL_WAIT_LOCK)
		return arena_printf(arena, "waits for %s, whose holder probably waits for %s",
		                    wait->object ?: "a kernel lock", name);
	if (wait->object)
		return arena_printf(arena, "waits for %s, on %s", wait->object, name);
	if (wait->request)
		return arena_printf(arena, "waits for an answer to %s from the FUSE mount %s", wait->request,
		                    name);
	if (to->kind == RESOURCE_MEMORY_LIMIT)
		return arena_printf(arena, "is throttled by %s", name);
	return arena_printf(arena, "waits for %s%s",
	                    to->kind == RESOURCE_FUSE  ? "the FUSE mount "
	                    : to->kind == RESOURCE_NFS ? "the NFS mount "
	                                               : "I/O on ",
	                    name);
}

static const char *next_phrase(struct arena *arena, const struct resource *from, const struct resource *to)
{
	const char *name = resource_name(arena, to);

	if (to->kind == RESOURCE_IO_LIMIT)
		return arena_printf(arena, "has requests that are held back by %s", name);
	if (from->kind == RESOURCE_DEVICE && from->source && to->kind != RESOURCE_DEVICE)
		return arena_printf(arena, "is backed by %s, on %s", from->source, name);
	return arena_printf(arena, "%s %s", from->kind == RESOURCE_DEVICE ? "rests on" : "is on", name);
}

/* What the last resource of the path does, as a sentence of which it is the subject. */
static const char *condition_of(struct arena *arena, const struct resource_path *path)
{
	const struct resource *last = path->steps[path->count - 1];
	long requests = (long)last->reads + last->writes;

	if (path->state == STATE_HALTED)
		return last->kind == RESOURCE_DEVICE ? "is suspended" : "is frozen";
	if (path->state == STATE_NOT_WATCHED)
		return "has not been watched for long enough to tell whether it gets on";
	if (last->kind == RESOURCE_IO_LIMIT || last->kind == RESOURCE_MEMORY_LIMIT)
		return arena_printf(
			arena, "%s%s",
			last->kind == RESOURCE_MEMORY_LIMIT ? "is exceeded"
			: path->state == STATE_AT_WORK      ? "slows requests down"
							    : "lets no request through",
			last->source ? arena_printf(arena, " (%s%s)",
		                                    last->kind == RESOURCE_IO_LIMIT ? "" : "memory.high=",
		                                    last->source)
				     : "");
	if (last->kind == RESOURCE_NFS)
		return arena_printf(arena, "%s from its NFS server%s%s",
		                    path->state == STATE_AT_WORK ? "gets slow answers" : "gets no answer",
		                    last->address ? ", " : "", last->address ?: "");
	if (path->state == STATE_AT_WORK)
		return "is busy, and completes requests";
	return requests <= 1 ? "does not complete its request"
	                     : arena_printf(arena, "completes none of its %ld requests", requests);
}

static void add_hops(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait,
                     const struct resource_path *path, const char *condition)
{
	struct arena *arena = inquiry->arena;

	for (size_t i = 0; i < path->count; i++) {
		struct hop *hop = trail_hop(inquiry, trail, "%.0s", spot_of(arena, path->steps[i]));

		hop->suffix = i ? next_phrase(arena, path->steps[i - 1], path->steps[i])
		                : first_phrase(arena, wait, path->steps[0]);
		hop->guessed = !i && wait->resources_are_guessed;
		if (condition && i == path->count - 1)
			hop->suffix = arena_printf(arena, "%s, which %s", hop->suffix, condition);
	}
}

static struct resource_path best_path(struct inquiry *inquiry, const struct trail *trail,
                                      const struct kernel_wait *wait)
{
	struct resource_user user = {wait->cgroup, wait->kind == KERNEL_WAIT_FREEZE,
	                             trail->process->is_kernel_thread};
	struct resource_path best = {};

	vec_foreach(number, &wait->resources) {
		struct resource_path path = resource_state_of(inquiry->analysis, *number, user);

		/* The likeliest is watched first, as it may turn out to be the cause. */
		if (path.state > best.state &&
		    (best.state != STATE_NOT_WATCHED || path.state == STATE_HALTED))
			best = path;
	}
	return best;
}

/* All mounts of one NFS server have one cause. */
static struct kernel_cause cause_at(struct arena *arena, const struct resource *resource,
                                    const char *condition)
{
	const char *name = resource_name(arena, resource);
	const char *server = resource->kind == RESOURCE_NFS ? resource->address : NULL;

	return (struct kernel_cause){
		arena_printf(arena, "%s %s", name, condition),
		server
			?: arena_printf(arena, "%d %u:%u %s", resource->kind, major(resource->device),
	                                minor(resource->device),
	                                resource->kind == RESOURCE_FILESYSTEM ? "" : name),
		arena_printf(arena, "%s %s", resource->is_halted ? "halted" : "silent", server ?: name),
		resource};
}

static void note_not_watched(struct inquiry *inquiry, const struct trail *trail,
                             const struct kernel_wait *wait, const char *name)
{
	const struct snapshot *snapshot = inquiry->analysis->snapshot;

	if (kernel_trail_is_watched(inquiry, trail) && !snapshot->asked && !snapshot->settle &&
	    !wait->runs.changed_at && !trail->thread->moved)
		analysis_gap(inquiry->analysis,
		             (struct gap){GAP_TIMEOUT, name,
		                          "no time was left to see whether it makes progress",
		                          "raise --timeout", .blind = true});
}

bool resource_step(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait)
{
	struct resource_path path = best_path(inquiry, trail, wait);
	struct arena *arena = inquiry->arena;
	const struct resource *last;
	const char *condition, *goal;

	if (path.state == STATE_OF_NO_REQUEST)
		return false;
	last = path.steps[path.count - 1];
	/* It has woken since, and not only to retry. */
	if (path.state == STATE_SILENT && trail->thread->moved && !wait->began &&
	    !kernel_wait_is_retried(trail->thread, wait))
		path.state = STATE_AT_WORK;
	condition = path.state == STATE_SERVED ? NULL : condition_of(arena, &path);
	add_hops(inquiry, trail, wait, &path, condition);
	if (!condition) {
		fuse_step(inquiry, trail, wait, last);
		return true;
	}
	goal = arena_printf(arena, "%s, which %s", resource_name(arena, last), condition);
	if (path.state == STATE_NOT_WATCHED)
		note_not_watched(inquiry, trail, wait, resource_name(arena, last));
	if (path.state < STATE_SILENT) {
		kernel_trail_end_at_work(inquiry, trail, cause_of(last), goal);
	} else {
		trail_end(inquiry, trail, cause_of(last), WEIGHT_STALLED, goal);
		kernel_trail_stall(inquiry, trail, cause_at(arena, last, condition), path.last_moved);
	}
	trail->end.resource = last;
	return true;
}
