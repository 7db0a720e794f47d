/* Waits on a TCP or unix socket: for clients, for another host, or for a process on this one. */
#include <inttypes.h>

#include "analyze/waits/socket_name.h"
#include "analyze/why/kinship.h"
#include "analyze/why/search.h"
#include "analyze/why/step.h"
#include "base/duration.h"
#include "base/text.h"

const struct peer *socket_step_peer(struct analysis *analysis, const struct process *process,
                                    const struct thread *thread, const struct awaited *awaited, bool fresh)
{
	struct need need = {NEED_PEER, process->pid, thread->tid, .which = awaited - thread->awaited.items};

	if (!analysis_has(analysis, awaited->peer.fact, need))
		return NULL;
	need.kind = NEED_TRAFFIC;
	return !fresh || analysis_has(analysis, awaited->peer.traffic.fact, need) ? &awaited->peer : NULL;
}

static bool lies_untaken(const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;

	return awaited->for_writing || peer->state == SOCKET_CONNECTING || peer->unaccepted ||
	       peer->traffic.untaken;
}

/* A client that spoke last awaits an answer. A unix socket keeps no such times, so there it goes by how the
 * client waits. */
static bool awaits_answer(const struct trail *trail, const struct awaited *awaited)
{
	const struct traffic *traffic = &awaited->peer.traffic;

	if (awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET)
		return trail_is_in_a_call(trail);
	return traffic->sent && (!traffic->received || traffic->last_sent > traffic->last_received);
}

static const char *own_address(struct arena *arena, const struct peer *peer)
{
	const char *port =
		peer->state == SOCKET_LISTENING && peer->address ? strrchr(peer->address, ':') : NULL;

	if (peer->path)
		return arena_printf(arena, "socket %s", peer->path);
	if (port)
		return arena_printf(arena, "port %s", port + 1);
	return peer->local_port ? arena_printf(arena, "port %d", peer->local_port) : "a socket";
}

/* A thread that polls begins a new wait in each round, but TCP knows when its request went out. */
static void date_by_traffic(struct trail *trail, const struct traffic *traffic)
{
	nsec_t last = MAX(traffic->last_sent, traffic->last_received) ?: traffic->unchanged_since;

	if (last && last < trail->since &&
	    (trail->attempt || trail->since_is_lower_bound || wait_will_time_out(&trail->thread->wait))) {
		trail->since = last;
		trail->since_is_lower_bound = !traffic->last_sent;
	}
}

static const char *describe_traffic(struct inquiry *inquiry, const struct peer *peer)
{
	const struct traffic *traffic = &peer->traffic;
	struct arena *arena = inquiry->arena;
	string_vec parts = {};

	if (peer->state == SOCKET_CONNECTING)
		vec_push(arena, &parts, "has not answered the request to connect");
	else if (traffic->received && traffic->last_received)
		vec_push(arena, &parts,
		         arena_printf(
				 arena, "last sent data %s ago",
				 duration_format(arena,
		                                 MAX(inquiry->analysis->now - traffic->last_received, 0))));
	else
		vec_push(arena, &parts, "has never sent any data");
	if (peer->state != SOCKET_CONNECTING && traffic->unsent)
		vec_push(arena, &parts,
		         arena_printf(arena, "%" PRId64 " bytes for it are still in the send queue",
		                      traffic->unsent));
	else if (traffic->sent)
		vec_push(arena, &parts, "it has acknowledged all that was sent");
	if (traffic->unread)
		vec_push(arena, &parts,
		         arena_printf(arena, "%" PRId64 " bytes from it lie unread", traffic->unread));
	if (traffic->retransmissions)
		vec_push(arena, &parts,
		         arena_printf(arena, "%d retransmission%s", traffic->retransmissions,
		                      traffic->retransmissions > 1 ? "s" : ""));
	return text_join(arena, &parts, "; ");
}

static void remote_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;
	const char *address = peer->address ?: "another host", *traffic = describe_traffic(inquiry, peer);
	bool is_stuck = lies_untaken(awaited) || peer->traffic.retransmissions;

	if (!is_stuck && !awaits_answer(trail, awaited) && !trail_is_in_a_call(trail))
		return trail_idle(inquiry, trail, arena_printf(inquiry->arena, "data from %s", address));
	trail_hop(inquiry, trail,
	          peer->state == SOCKET_CONNECTING ? "waits to connect to %s"
	          : awaited->for_writing           ? "waits to send to %s"
	                                           : "waits for data from %s",
	          (struct spot){.name = address, .type = NODE_PEER})
		->suffix = arena_printf(inquiry->arena, ", which %s", traffic);
	trail_end(inquiry, trail, CAUSE_REMOTE,
	          is_stuck                        ? WEIGHT_UNTAKEN
	          : awaits_answer(trail, awaited) ? WEIGHT_UNANSWERED
	                                          : WEIGHT_QUIET,
	          arena_printf(inquiry->arena, "%s, which %s", address, traffic));
	trail->end.awaited = awaited;
}

const char *socket_step_deed(struct arena *arena, const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;

	if (peer->state == SOCKET_CONNECTING)
		return "has a full queue of connections to accept";
	if (peer->unaccepted)
		return "has not accepted the connection";
	if (peer->traffic.untaken && peer->is_datagram)
		return "has left datagrams unread";
	if (peer->traffic.untaken)
		return arena_printf(arena, "has left %" PRId64 " byte%s unread", peer->traffic.untaken,
		                    peer->traffic.untaken > 1 ? "s" : "");
	return awaited->for_writing ? "does not read" : "has not answered";
}

/* Whether a thread of the peer reads this very connection, so that each side waits for the other to speak. */
static bool reads_far_end(const struct process *process, const struct peer *peer)
{
	vec_foreach(thread, &process->threads)
		vec_foreach(awaited, &thread->awaited)
			if (awaited->descriptor.inode == peer->inode && thread->wait.kind == WAIT_READ)
				return true;
	return false;
}

/* With nothing untaken, the connection is idle unless a request is under way or the peer is held up itself.
 */
static bool is_idle_connection(const struct trail *trail, const struct trail *next,
                               const struct awaited *awaited)
{
	if (lies_untaken(awaited))
		return false;
	if (awaits_answer(trail, awaited))
		return awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET && next->state == STATE_IDLE &&
		       reads_far_end(next->process, &awaited->peer);
	return !trail_is_in_a_call(trail) || next->state == STATE_IDLE;
}

/* Since when the peer is known to have taken nothing. A peer that reads slowly wakes its writer only seldom,
 * so the writer's own age counts only if the peer has never read, or has not run. */
static nsec_t untaken_since(const struct trail *trail, const struct process *holder, const struct peer *peer)
{
	nsec_t since = peer->unaccepted || peer->traffic.far_end_never_read ? 0 : process_last_ran(holder);

	since = MAX(since, MAX(trail->since, peer->traffic.last_sent));
	/* A queue of datagrams shows only its first, so it can look the same while it is being read. */
	return peer->is_datagram ? since : MIN(since, peer->traffic.unchanged_since ?: INT64_MAX);
}

static void find_stall(struct inquiry *inquiry, struct trail *trail, const process_vec *holders,
                       const struct awaited *awaited)
{
	const struct trail *next = trail->next;
	bool all_stopped = true;
	nsec_t since = 0;

	vec_foreach(holder, holders) {
		const struct trail *other = trail_of_process(inquiry, *holder, NULL);

		/* systemd keeps a socket for a service that is yet to start, and a busy peer gets on. */
		if (!other || other->end.type == CAUSE_BUSY ||
		    (holders->count == 1 &&
		     snapshot_find_manager(inquiry->analysis->snapshot, (*holder)->pid)))
			return;
		all_stopped &= other->end.type == CAUSE_STOPPED;
		since = MAX(since, untaken_since(trail, *holder, &awaited->peer));
	}
	if (trail->end.type == CAUSE_STOPPED && (all_stopped || next->state == STATE_STOPPED)) {
		nsec_t began = trail->since_is_lower_bound || wait_will_time_out(&trail->thread->wait)
		                       ? MIN(trail->since,
		                             awaited->peer.traffic.last_sent
		                                     ?: analysis_started(inquiry->analysis, trail->process))
		                       : trail->since;

		trail_stall(trail, KIND_STOPPED_HOLDER, trail->end.process, awaited,
		            MAX(began, trail->end.thread->since));
	} else if (lies_untaken(awaited)) {
		trail_stall(trail, KIND_PEER_STALLED, next->process, awaited, since);
	}
}

/* The ends of a socket pair are used as pipes are: a worker waits on one for its parent, and an event loop on
 * its own. */
static bool pair_step(struct inquiry *inquiry, struct trail *trail, const holding_vec *holdings,
                      const struct awaited *awaited)
{
	if (awaited->descriptor.kind != DESCRIPTOR_UNIX_SOCKET || awaited->peer.path || lies_untaken(awaited))
		return false;
	vec_foreach(holding, holdings)
		if (holding->process == trail->process ||
		    kinship_is_ancestor(inquiry->analysis->snapshot, holding->process, trail->process)) {
			trail_idle_on(inquiry, trail, holding->process);
			return true;
		}
	return false;
}

static void local_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;
	const char *name = socket_name(inquiry->arena, awaited),
		   *deed = socket_step_deed(inquiry->arena, awaited);
	holding_vec holdings = search_far_end(inquiry, trail, peer);
	process_vec holders = {};
	const struct trail *next;
	struct hop *hop;

	if (pair_step(inquiry, trail, &holdings, awaited))
		return;
	/* A client that has asked nothing is not held up by whatever its server does. */
	next = lies_untaken(awaited) || awaits_answer(trail, awaited) || trail_is_in_a_call(trail)
	               ? search_heaviest(inquiry, &holdings, &holders)
	               : NULL;
	if (next ? is_idle_connection(trail, next, awaited)
	         : !lies_untaken(awaited) && !awaits_answer(trail, awaited))
		return trail_idle(inquiry, trail,
		                  peer->path || peer->address ? arena_printf(inquiry->arena, "data from %s",
		                                                             peer->path ?: peer->address)
		                                              : "data on a socket");
	trail_hop(inquiry, trail,
	          peer->state == SOCKET_CONNECTING ? "waits to make %s"
	          : awaited->for_writing           ? "waits to send on %s"
	                                           : "waits for an answer on %s",
	          (struct spot){.name = name, .type = NODE_SOCKET});
	if (!next) {
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
		          arena_printf(inquiry->arena,
		                       "%s, whose other end is held by no process that we can read", name));
		return;
	}
	hop = trail_join(inquiry, trail, "leads to %s", next);
	hop->suffix = arena_printf(inquiry->arena, ", which %s", deed);
	hop->guessed = next->state != STATE_STOPPED && !trail_next_is_asleep(trail) &&
	               (holders.count > 1 || process_live_threads(next->process) > 1);
	if (trail_next_is_asleep(trail)) {
		trail_blame_next(inquiry, trail, CAUSE_PEER, deed);
		trail->end.detail = lies_untaken(awaited) ? END_FULL : END_PLAIN;
		trail->end.awaited = awaited;
		trail->weight = lies_untaken(awaited)           ? WEIGHT_UNTAKEN
		                : awaits_answer(trail, awaited) ? WEIGHT_UNANSWERED
		                                                : WEIGHT_QUIET;
	}
	if (trail->end.awaited == awaited || (trail->end.type == CAUSE_STOPPED && !trail->end.holders.count))
		trail->end.holders = holders;
	if ((lies_untaken(awaited) || (awaits_answer(trail, awaited) && trail->end.type == CAUSE_STOPPED)) &&
	    search_is_complete(inquiry, trail))
		find_stall(inquiry, trail, &holders, awaited);
}

static void connection_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	date_by_traffic(trail, &awaited->peer.traffic);
	if (awaited->peer.is_local)
		local_step(inquiry, trail, awaited);
	else
		remote_step(inquiry, trail, awaited);
}

void socket_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	const struct peer *peer = trail->attempt ? &awaited->peer
	                                         : socket_step_peer(inquiry->analysis, trail->process,
	                                                            trail->thread, awaited, false);
	struct arena *arena = inquiry->arena;

	if (peer && !trail->attempt && lies_untaken(awaited))
		peer = socket_step_peer(inquiry->analysis, trail->process, trail->thread, awaited, true);
	if (trail->attempt && trail->thread->wait.kind == WAIT_CONNECT && !peer->inode) {
		trail_hop(inquiry, trail, "tries to connect to %s", (struct spot){.name = peer->address ?: peer->path ?: socket_name(arena, awaited), .type = NODE_PEER});
		trail_end(inquiry, trail, peer->address && !peer->is_local ? CAUSE_REMOTE : CAUSE_NO_WAKER,
		          WEIGHT_UNANSWERED,
		          arena_printf(arena, "a server at %s", trail->hops.items->to.name));
		trail->end.detail = END_PATH;
	} else if (!peer || peer->state == SOCKET_UNKNOWN) {
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_QUIET,
		          "a socket that could not be looked up");
	} else if (peer->state == SOCKET_LISTENING) {
		trail_idle(inquiry, trail, arena_printf(arena, "clients on %s", own_address(arena, peer)));
		trail->listens = trail->serves = true;
	} else if (!awaited->for_writing && (peer->is_server || peer->state == SOCKET_UNCONNECTED)) {
		trail_idle(inquiry, trail, arena_printf(arena, "requests on %s", own_address(arena, peer)));
		trail->serves = true;
	} else if (!awaited->for_writing && peer->state == SOCKET_HUNG_UP) {
		trail_idle(inquiry, trail, "events");
	} else {
		connection_step(inquiry, trail, awaited);
	}
}
