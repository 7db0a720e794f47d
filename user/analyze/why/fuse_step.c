/* Follows a FUSE mount to its server, and on to whatever that waits for. */
#include "analyze/why/kernel_trail.h"
#include "analyze/why/resource_state.h"
#include "analyze/why/trail_chain.h"
#include "base/text.h"

static bool only_waits_for(const struct analysis *analysis, const struct process *process,
                           const struct resource *mount)
{
	const struct kernel_view *view = &analysis->snapshot->kernel;

	vec_foreach(thread, &process->threads) {
		const struct kernel_wait *wait = kernel_wait_at(view, thread->kernel_wait);

		if (thread->state != THREAD_DEAD && (!wait || kernel_wait_resource(view, wait) != mount))
			return false;
	}
	return true;
}

static bool leads_back(const struct trail *trail, const struct resource *mount)
{
	return trail->is_open || trail->weight == WEIGHT_LOOP || trail->end.resource == mount ||
	       (trail->stall.kernel && trail->stall.kernel->resource == mount);
}

/* A client can have inherited the connection, as can a supervisor that waits for a client. So one that leads
 * back to the mount is taken for the server only if there is no other. */
static const struct trail *heaviest_server(struct inquiry *inquiry, const struct resource *mount,
                                           nsec_t *last_ran)
{
	const struct process *client = NULL;
	const struct trail *best = NULL;

	vec_foreach(pid, &mount->servers) {
		const struct process *server = analysis_process(inquiry->analysis, *pid);
		const struct trail *next;

		if (!server || !process_live_thread(server))
			continue;
		*last_ran = MAX(*last_ran, process_last_ran(server));
		if (only_waits_for(inquiry->analysis, server, mount)) {
			client = client ?: server;
			continue;
		}
		next = trail_of_process(inquiry, server, NULL);
		if (!best ||
		    (leads_back(next, mount) != leads_back(best, mount) ? leads_back(best, mount)
		                                                        : trail_outweighs(next, best)))
			best = next;
	}
	return best || !client ? best : trail_of_process(inquiry, client, NULL);
}

/* A request that is still queued gets on with each answer to another. One that the server has had for a while
 * does not: then only a transfer, such as an upload on close, counts as work for it. */
static const struct progress *progress_for(const struct analysis *analysis, const struct kernel_wait *wait,
                                           const struct resource *mount)
{
	if (!wait->is_taken)
		return &mount->progress;
	return progress_state(analysis, &mount->transfer) != STATE_SILENT ||
	                       progress_state(analysis, &wait->taken) == STATE_SILENT
	               ? &mount->transfer
	               : &wait->taken;
}

static enum resource_state server_state(struct inquiry *inquiry, struct trail *trail,
                                        const struct progress *progress, nsec_t last_ran)
{
	const struct analysis *analysis = inquiry->analysis;
	enum resource_state state = progress_state(analysis, progress);

	if (trail->end.type == CAUSE_STOPPED ||
	    (last_ran && last_ran <= analysis->now - progress_window(analysis->snapshot->min_age) &&
	     trail->end.detail != END_AT_WORK))
		return STATE_SILENT;
	if (trail->thread->moved || trail->end.detail == END_AT_WORK)
		return STATE_AT_WORK;
	if (state == STATE_NOT_WATCHED)
		kernel_trail_is_watched(inquiry, trail);
	return state;
}

/* Whether the server's own trail ends at something that explains more than its mount does. */
static bool leads_further(const struct trail *trail)
{
	enum cause_type type = trail->end.type;

	return !trail_next_is_asleep(trail) && type != CAUSE_BUSY && type != CAUSE_UNKNOWN &&
	       (type != CAUSE_NO_WAKER || trail->weight > WEIGHT_NO_WAKER);
}

static const char *summarise(struct inquiry *inquiry, const struct trail *trail, const struct resource *mount)
{
	const struct end *end = &trail->end;
	struct arena *arena = inquiry->arena;
	const char *server;

	if (!trail->next)
		return arena_printf(arena, "the FUSE mount %s does not answer", mount->name);
	server = arena_printf(arena, "the FUSE server of %s, %s,", mount->name,
	                      trail_name(arena, trail->next->process, NULL));
	if (end->resource == mount || !end->clause)
		return arena_printf(arena, "%s does not answer", server);
	if (end->process == trail->next->process || end->type == CAUSE_CYCLE)
		return arena_printf(arena, "%s %s", server, end->clause);
	return arena_printf(arena, "%s waits for %s, which %s", server, trail_name(arena, end->process, NULL),
	                    end->clause);
}

void fuse_step(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait,
               const struct resource *mount)
{
	const struct progress *progress = progress_for(inquiry->analysis, wait, mount);
	struct spot spot = {.name = mount->name, .type = NODE_MOUNT};
	struct arena *arena = inquiry->arena;
	nsec_t last_ran = 0;
	const struct trail *server = heaviest_server(inquiry, mount, &last_ran);
	enum resource_state state;

	if (server)
		trail_join(inquiry, trail, "is served by %s", server);
	else
		trail_end(inquiry, trail, CAUSE_FILESYSTEM, WEIGHT_KERNEL,
		          arena_printf(arena, "the FUSE mount %s, whose server was not found", mount->name));
	if (trail->stall.origin || trail->end.root)
		return;
	state = server_state(inquiry, trail, progress, last_ran);
	if (server && !leads_further(trail))
		trail->end = (struct end){CAUSE_FILESYSTEM, .spot = spot, server->process, server->thread,
		                          arena_printf(arena, "serves %s, and %s", mount->name,
		                                       state == STATE_SILENT    ? "does not answer"
		                                       : state == STATE_AT_WORK ? "is at work"
		                                                                : "has not answered yet")};
	if (trail->end.type == CAUSE_FILESYSTEM && !trail->end.resource)
		trail->end.resource = mount;
	/* A server may take as long as it likes over a file lock, since the lock is another's. */
	if (state != STATE_SILENT || text_is(wait->request, "SETLKW") ||
	    (!server && trail->since > inquiry->analysis->now - SECOND)) {
		trail->end.detail = trail->end.resource == mount ? END_AT_WORK : trail->end.detail;
		trail->weight = MAX(trail->weight, WEIGHT_BUSY);
		return;
	}
	kernel_trail_stall(
		inquiry, trail,
		(struct kernel_cause){summarise(inquiry, trail, mount),
	                              arena_printf(arena, "fuse %" PRIu64 " %" PRId64, mount->device,
	                                           server ? server->process->start : 0),
	                              arena_printf(arena, "%s %s", mount->type ?: "fuse", mount->name),
	                              mount},
		trail->end.type == CAUSE_STOPPED ? trail->end.thread->since : progress->changed_at);
}
