/* Socket activation: systemd holds a connection until the service behind the socket has started. */
#include "analyze/waits/waits.h"
#include "base/text.h"

/* In a container, the same paths and ports lead to another systemd. A unit with PrivateNetwork= has both ends
 * of its accepted unix connections in its own namespace. */
static bool may_lead_to_systemd(const struct process *process, const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;

	if (peer->is_server || peer->state == SOCKET_LISTENING || peer->state == SOCKET_UNCONNECTED)
		return false;
	return !peer->is_in_other_network || (awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET &&
	                                      !peer->unaccepted && !process->namespace_depth);
}

const struct peer *socket_peer(struct analysis *analysis, const struct node *node,
                               const struct awaited *awaited)
{
	const struct manager *system = snapshot_system_manager(analysis->snapshot);
	enum descriptor_kind kind = awaited->descriptor.kind;
	bool like_a_client = kind == DESCRIPTOR_UNIX_SOCKET && node->thread->wait.kind == WAIT_POLL &&
	                     (node->thread->wait.fd_set.count == 1 || analysis->snapshot->scoped);

	if (!system || (kind != DESCRIPTOR_UNIX_SOCKET && kind != DESCRIPTOR_TCP_SOCKET))
		return NULL;
	/* Ask only where it may matter: each query makes the kernel walk over its sockets. */
	if (!like_a_client && !analysis_consult(analysis, node->process)->in_job &&
	    (!analysis->snapshot->scoped || process_live_threads(node->process) > 1))
		return NULL;
	return analysis_has(analysis, awaited->peer.fact,
	                    (struct need){NEED_PEER, node->process->pid, node->thread->tid,
	                                  .which = awaited - node->thread->awaited.items}) &&
	                       may_lead_to_systemd(node->process, awaited)
	               ? &awaited->peer
	               : NULL;
}

static bool listens_at(struct analysis *analysis, const struct unit *socket, const struct peer *peer)
{
	const char *port = arena_printf(analysis->arena, ":%d", peer->port);

	vec_foreach(address, &socket->listens)
		if (peer->path ? text_is(*address, peer->path) : text_ends(*address, port))
			return true;
	return false;
}

static bool is_activated_by(struct analysis *analysis, const struct manager *manager, const struct job *job,
                            const struct peer *peer)
{
	const struct unit *service = analysis_unit(analysis, manager, job->unit), *socket;

	for (size_t i = 0; service && i < service->triggered_by.count; i++) {
		socket = analysis_unit(analysis, manager, service->triggered_by.items[i]);
		if (socket && listens_at(analysis, socket, peer))
			return true;
	}
	return false;
}

/* With Accept=yes systemd takes the connection, and names the instance after the client. */
static bool is_instance_for(struct analysis *analysis, const struct node *socket, const char *unit)
{
	const struct peer *peer = &socket->awaited->peer;

	return text_ends(unit, arena_printf(analysis->arena, ":%d.service", peer->local_port)) ||
	       (peer->path && strstr(unit, arena_printf(analysis->arena, "-%d-", socket->process->pid)));
}

static void expand_socket(struct analysis *analysis, struct node *socket)
{
	const struct manager *system = snapshot_system_manager(analysis->snapshot);
	const struct peer *peer = &socket->awaited->peer;

	if (peer->unaccepted && !analysis_has_jobs(analysis, system))
		return;
	vec_foreach(job, &system->jobs)
		if (text_is(job->type, "start") && text_ends(job->unit, ".service") &&
		    (peer->unaccepted || (!job->running && strchr(job->unit, '@') &&
		                          is_instance_for(analysis, socket, job->unit))) &&
		    is_activated_by(analysis, system, job, peer))
			analysis_edge(analysis, socket, job_node(analysis, system, job),
			              "will not be served before %s is done");
}

bool socket_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited)
{
	const struct peer *peer = socket_peer(analysis, node, awaited);

	if (!peer || (!peer->path && !peer->port))
		return false;
	/* Without BPF, SO_RCVTIMEO cannot be seen. */
	node->rule.guessed |= !analysis->snapshot->has_bpf || awaited->for_writing;
	analysis_edge(
		analysis, node,
		analysis_node(
			analysis, (uint64_t[3]){awaited->descriptor.inode},
			&(struct node){.type = NODE_SOCKET, .process = node->process, .awaited = awaited},
			expand_socket),
		"waits for an answer on %s");
	return true;
}
