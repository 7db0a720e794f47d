/* A thread that is blocked on a connection waits for any process that holds the far end, or that holds the
 * listener until the connection is accepted. */
#include "analyze/waits/handlers.h"
#include "analyze/waits/holders.h"
#include "analyze/waits/sockets.h"
#include "analyze/waits/waits.h"
#include "model/connection.h"

/* Each scan that asks about a socket reads a whole table, and on a busy host most waits end sooner. */
#define YOUNGEST_ON_HOST (3 * SECOND)
/* TCP goes on for a moment after both ends have blocked: the kernel makes room, and sends more. */
#define SHORTEST_SILENCE SECOND
enum {
	LARGE_SERVER = 64 /* threads */
};

bool thread_reads_socket(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	return wait->kind == WAIT_READ &&
	       (wait->call == SYSCALL_recvfrom || wait->call == SYSCALL_recvmsg ||
	        wait->call == SYSCALL_recvmmsg ||
	        (thread->awaited.count && awaited_is_connection(thread->awaited.items)));
}

bool wait_shows_work(const struct wait *wait)
{
	return wait->kind == WAIT_LOCK || wait->kind == WAIT_WRITE || wait->kind == WAIT_CONNECT ||
	       wait->kind == WAIT_FLOCK || wait->kind == WAIT_RECORD_LOCK;
}

static struct need need_of(enum need_kind kind, const struct process *process, const struct thread *thread,
                           const struct awaited *awaited)
{
	return (struct need){kind, process->pid, thread->tid, .which = awaited - thread->awaited.items};
}

bool socket_has_peer(struct analysis *analysis, const struct node *thread, const struct awaited *awaited)
{
	return analysis_has(analysis, awaited->peer.fact,
	                    need_of(NEED_PEER, thread->process, thread->thread, awaited));
}

static bool has_traffic(struct analysis *analysis, const struct node *socket)
{
	return analysis_has(analysis, socket->awaited->peer.traffic.fact,
	                    need_of(NEED_TRAFFIC, socket->process, socket->waiter, socket->awaited));
}

static bool is_in_flight(const struct awaited *awaited)
{
	const struct traffic *traffic = &awaited->peer.traffic;

	if (traffic->incoming && !traffic->unread)
		return true;
	if (awaited->for_writing)
		return !traffic->untaken && awaited->peer.state != SOCKET_CONNECTING;
	return traffic->unread || (traffic->retransmissions && !traffic->untaken);
}

/* The queues are read at every scan only where something lies untaken. For a connection that may just be
 * idle, sockets_finish_search() asks once it matters. */
static void weigh_traffic(struct analysis *analysis, struct node *socket)
{
	const struct awaited *awaited = socket->awaited;
	const struct traffic *traffic = &awaited->peer.traffic;

	if (traffic->fact.state == FACT_UNASKED && !awaited->for_writing && !awaited->peer.unaccepted) {
		socket->rule.guessed = true;
	} else if (!has_traffic(analysis, socket) || is_in_flight(awaited)) {
		node_can_move(socket, MOVE_FILE_NOT_FOLLOWED);
	} else if (awaited->for_writing && traffic->last_sent > analysis->now - SHORTEST_SILENCE) {
		socket->rule.guessed = true;
		socket->rule.doubt = "Data was still being sent less than a second ago.";
	}
}

bool socket_is_far_end(unused const struct node *socket, const struct holding *holding)
{
	return holding->descriptor->kind == DESCRIPTOR_SOCKET;
}

/* An event loop keeps both ends of a pair of sockets, so that its signal handlers can wake it. */
static bool wakes_itself(struct analysis *analysis, const struct node *socket, const holding_vec *holdings)
{
	const struct process *process = socket->process;
	bool holds_it = false, is_shared = false;

	vec_foreach(holding, holdings) {
		holds_it |= holding->process == process;
		is_shared |= holding->process != process;
	}
	return holds_it && (!is_shared || wait_has(&socket->waiter->wait, POLLS)) &&
	       (!analysis_has_signals(analysis, process) || signals_caught_asynchronously(&process->signals));
}

static bool listens_only_to_sockets(const struct thread *thread)
{
	vec_foreach(awaited, &thread->awaited)
		if (!awaited_is_connection(awaited) || awaited->for_writing)
			return false;
	return thread->wait.kind != WAIT_CHILD;
}

/* A daemon that has nothing to do until a signal comes. */
static bool judge_idleness(struct analysis *analysis, const struct process *process)
{
	bool awaits_signal = false, only_listens = true;

	vec_foreach(thread, &process->threads) {
		if (wait_shows_work(&thread->wait))
			return false;
		awaits_signal |= thread->wait.kind == WAIT_SIGNAL;
		only_listens &= listens_only_to_sockets(thread);
	}
	return awaits_signal || (only_listens && handlers_ordinary_input(analysis, process));
}

struct sockets {
	struct table idleness; /* a `bool` by pid, since a process can hold thousands of far ends */
};

static bool idles_until_signal(struct analysis *analysis, const struct process *process)
{
	bool *is_idle;

	analysis->sockets = analysis->sockets ?: arena_new(analysis->arena, struct sockets);
	is_idle = table_get_number(&analysis->sockets->idleness, process->pid);
	if (!is_idle) {
		is_idle = arena_new(analysis->arena, bool);
		*is_idle = !analysis_consult(analysis, process)->in_job && judge_idleness(analysis, process);
		table_set_number(analysis->arena, &analysis->sockets->idleness, process->pid, is_idle);
	}
	return *is_idle;
}

static bool is_idle_connection(struct analysis *analysis, const struct node *socket,
                               const holding_vec *holdings)
{
	if (socket->awaited->for_writing || socket->awaited->peer.unaccepted)
		return false;
	vec_foreach(holding, holdings)
		if (idles_until_signal(analysis, holding->process))
			return true;
	return wakes_itself(analysis, socket, holdings);
}

/* TCP gives up connecting by itself. A far end that has only stopped sending can still fail to read. */
static bool depends_on_holders(const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;

	return peer->inode &&
	       (peer->state == SOCKET_CONNECTED || (peer->state == SOCKET_HUNG_UP && awaited->for_writing) ||
	        (peer->state == SOCKET_CONNECTING && awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET));
}

static void expand_socket(struct analysis *analysis, struct node *socket)
{
	const struct awaited *awaited = socket->awaited;
	holding_vec holdings;

	if (socket_awaits_activation(analysis, socket))
		return;
	if (depends_on_holders(awaited))
		weigh_traffic(analysis, socket);
	else
		node_can_move(socket, MOVE_NO_WAKER_FOUND);
	if (socket->rule.can_move)
		return;
	holdings = holders_find(analysis, socket, socket_is_far_end);
	if (is_idle_connection(analysis, socket, &holdings)) {
		node_can_move(socket, MOVE_FILE_NOT_FOLLOWED);
		return;
	}
	socket->rule.guessed |= awaited->peer.listener_is_guessed;
	holders_add_edges(analysis, socket, &holdings,
	                  awaited->peer.unaccepted ? "has not been accepted by %s"
	                  : awaited->for_writing   ? "is full, and its other end is held by %s"
	                                           : "is silent, and its other end is held by %s");
}

/* A watch pays at every scan, so it passes over young waits, and the readers of a large, idle server. */
static bool is_worth_reading(struct analysis *analysis, const struct node *node)
{
	const struct snapshot *snapshot = analysis->snapshot;

	if (!analysis_has_revision(analysis, REVISION_ANSWERS))
		return false;
	if (!snapshot->settle)
		return true;
	if (node->process->threads.count > LARGE_SERVER && idles_until_signal(analysis, node->process))
		return false;
	return snapshot->scoped || node->thread->since <= analysis->now - YOUNGEST_ON_HOST;
}

bool socket_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited)
{
	const struct wait *wait = &node->thread->wait;
	const struct peer *for_systemd = socket_peer(analysis, node, awaited);

	if (!(for_systemd && (for_systemd->path || for_systemd->port)) &&
	    !(is_worth_reading(analysis, node) && socket_has_peer(analysis, node, awaited) &&
	      depends_on_holders(awaited)))
		return false;
	if (!analysis->snapshot->has_bpf && !wait_has(wait, POLLS)) {
		node->rule.guessed = true;
		if (analysis_has_revision(analysis, REVISION_ANSWERS))
			node->rule.doubt = "Without BPF it cannot be seen whether a socket has a timeout.";
	}
	analysis_edge(analysis, node,
	              analysis_node(analysis,
	                            (uint64_t[3]){awaited->descriptor.inode, awaited->for_writing,
	                                          wait_has(wait, POLLS)},
	                            &(struct node){.type = NODE_SOCKET,
	                                           .process = node->process,
	                                           .waiter = node->thread,
	                                           .awaited = awaited},
	                            expand_socket),
	              awaited->peer.state == SOCKET_CONNECTING ? "waits to be let in on %s"
	              : awaited->for_writing                   ? "waits to send on %s"
	                                                       : "waits for an answer on %s");
	return true;
}

void sockets_finish_search(struct analysis *analysis)
{
	vec_foreach(node, &analysis->nodes)
		if ((*node)->type == NODE_SOCKET && (*node)->solved.stuck[LEVEL_LOOSE] &&
		    (*node)->awaited->peer.inode)
			has_traffic(analysis, *node);
}
