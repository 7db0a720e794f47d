/* Waits to read a UDP socket. UDP keeps no record of who spoke last, so a request is told by how the thread
 * waits, and is never a finding. */
#include "analyze/why/search.h"
#include "analyze/why/step.h"
#include "model/connection.h"

static bool is_in_resolver(struct analysis *analysis, const struct trail *trail)
{
	if (!analysis_has_stack(analysis, trail->process, trail->thread))
		return false;
	vec_foreach(frame, &trail->thread->stack.frames)
		if (text_after(frame->function, "getaddrinfo") || text_after(frame->function, "gethostby") ||
		    text_after(frame->function, "getnameinfo"))
			return true;
	return false;
}

static void local_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited,
                       const char *server)
{
	const char *deed = socket_step_deed(inquiry->arena, awaited);
	holding_vec holdings = search_far_end(inquiry, trail, &awaited->peer);
	process_vec holders = {};
	const struct trail *next = search_heaviest(inquiry, &holdings, &holders);
	struct hop *hop;

	if (!next)
		return trail_end(
			inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNANSWERED,
			arena_printf(inquiry->arena, "%s, which is no process that we can read", server));
	hop = trail_join(inquiry, trail, "is served by %s", next);
	hop->suffix = arena_printf(inquiry->arena, ", which %s", deed);
	hop->guessed = holders.count > 1 || awaited->peer.listener_is_guessed;
	if (trail_next_is_asleep(trail)) {
		trail_blame_next(inquiry, trail, CAUSE_PEER, deed);
		trail->end.detail = awaited->peer.traffic.untaken ? END_FULL : END_PLAIN;
		trail->weight = awaited->peer.traffic.untaken ? WEIGHT_UNTAKEN : WEIGHT_UNANSWERED;
	}
}

bool udp_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	struct analysis *analysis = inquiry->analysis;
	const struct peer *peer = NULL;
	const char *server = "a name server of /etc/resolv.conf";
	bool resolves;

	if (!awaited_is_udp(awaited) || awaited->for_writing || trail->attempt)
		return false;
	resolves = is_in_resolver(analysis, trail);
	/* Only a person's question is worth the table. */
	if (analysis->snapshot->explains && (resolves || trail_is_in_a_call(trail)))
		peer = socket_step_peer(analysis, trail->process, trail->thread, awaited, false);
	if (peer && peer->state == SOCKET_CONNECTED && peer->address)
		server =
			arena_printf(inquiry->arena, resolves ? "name server %s" : "%s (UDP)", peer->address);
	else if (!resolves)
		return false;
	trail_hop(inquiry, trail, "waits for an answer from %s",
	          (struct spot){.name = server, .type = NODE_PEER})
		->guessed = !resolves;
	if (peer && peer->inode)
		local_step(inquiry, trail, awaited, server);
	else
		trail_end(inquiry, trail, CAUSE_REMOTE, WEIGHT_UNANSWERED,
		          arena_printf(inquiry->arena, "an answer from %s", server));
	return true;
}
