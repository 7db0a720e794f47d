/* Socket activation: systemd holds a connection until the service behind the socket has started. */
#include "analyze/waits/sockets.h"
#include "analyze/waits/waits.h"
#include "base/text.h"
#include "model/connection.h"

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

/* Looking for systemd behind a socket can cost calls to it, and a search of the client's heap. */
static bool is_worth_asking(struct analysis *analysis, const struct process *process,
                            const struct thread *thread, const struct awaited *awaited)
{
	bool is_scoped = analysis->snapshot->scoped;
	bool like_a_client = awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET &&
	                     thread->wait.kind == WAIT_POLL && (thread->wait.fd_set.count == 1 || is_scoped);

	return snapshot_system_manager(analysis->snapshot) && awaited_is_connection(awaited) &&
	       (like_a_client || analysis_consult(analysis, process)->in_job ||
	        (is_scoped && process_live_threads(process) <= 1));
}

const struct peer *socket_peer(struct analysis *analysis, const struct node *node,
                               const struct awaited *awaited)
{
	return is_worth_asking(analysis, node->process, node->thread, awaited) &&
	                       socket_has_peer(analysis, node, awaited) &&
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

bool socket_awaits_activation(struct analysis *analysis, struct node *socket)
{
	const struct manager *system = snapshot_system_manager(analysis->snapshot);
	const struct awaited *awaited = socket->awaited;
	const struct peer *peer = &awaited->peer;

	if (!is_worth_asking(analysis, socket->process, socket->waiter, awaited) ||
	    !may_lead_to_systemd(socket->process, awaited) || (!peer->path && !peer->port) ||
	    (peer->unaccepted && !analysis_has_jobs(analysis, system)))
		return false;
	vec_foreach(job, &system->jobs)
		if (text_is(job->type, "start") && text_ends(job->unit, ".service") &&
		    (peer->unaccepted || (!job->running && strchr(job->unit, '@') &&
		                          is_instance_for(analysis, socket, job->unit))) &&
		    is_activated_by(analysis, system, job, peer))
			analysis_edge(analysis, socket, job_node(analysis, system, job),
			              "will not be served before %s is done");
	if (!socket->edges.count)
		return false;
	/* A sender's data may yet fit into the buffers, and TCP gives up connecting by itself. */
	socket->rule.guessed = awaited->for_writing || !analysis->snapshot->has_bpf;
	return true;
}
