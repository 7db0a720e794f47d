/* The clients of a deadlocked server are its victims. */
#include "analyze/waits/sockets.h"
#include "analyze/waits/waits.h"

/* What the threads of a process with a stuck thread can still do for its clients. */
struct server {
	struct node *stuck_thread;
	bool may_serve_any;
	bool accepts;
	struct table read_sockets; /* the inodes that its other threads are reading */
};

/* The idle workers of a daemon can look stuck too, but only in waits for input, and never provenly. */
static bool is_deadlocked(const struct node *node)
{
	return node && node->type == NODE_THREAD &&
	       node->solved
	               .stuck[wait_shows_work(&node->thread->wait) ||
	                                      (node->language_wait && node->language_wait->kind == ON_LOCK)
	                              ? LEVEL_SUSPECTED
	                              : LEVEL_PROVEN];
}

/* A failure to read this hides only victims, so it is no gap. */
static bool holds_sockets(struct analysis *analysis, const struct process *process)
{
	if (process->descriptors.fact.state == FACT_UNASKED)
		analysis_need(analysis, (struct need){NEED_DESCRIPTORS, .pid = process->pid});
	vec_foreach(held, &process->descriptors.held)
		if (held->kind == DESCRIPTOR_SOCKET)
			return true;
	return false;
}

static bool has_deadlocked_server(struct analysis *analysis)
{
	struct table seen = {};
	bool found = false;

	vec_foreach(node, &analysis->nodes)
		if (is_deadlocked(*node) && !table_get_number(&seen, (*node)->process->pid)) {
			table_set_number(analysis->arena, &seen, (*node)->process->pid, *node);
			found |= holds_sockets(analysis, (*node)->process);
		}
	return found;
}

bool socket_clients_seed(struct analysis *analysis)
{
	size_t known = analysis->nodes.count;

	if (!analysis_has_revision(analysis, REVISION_ANSWERS) || !has_deadlocked_server(analysis))
		return false;
	vec_foreach(process, &analysis->snapshot->processes)
		vec_foreach(thread, &process->threads)
			if (process->in_scope && wait_is_indefinite(&thread->wait) &&
			    thread_reads_socket(thread))
				thread_node(analysis, process, thread);
	return analysis->nodes.count > known;
}

static void note_free_thread(struct analysis *analysis, struct server *server, const struct thread *thread)
{
	const struct wait *wait = wait_at_first_look(thread);

	if (wait->kind == WAIT_ACCEPT)
		server->accepts = true;
	else if (wait->kind == WAIT_READ && thread->awaited.count)
		table_set_number(analysis->arena, &server->read_sockets,
		                 thread->awaited.items->descriptor.inode, server);
	else if (wait->kind != WAIT_SLEEP && wait->kind != WAIT_SIGNAL && wait->kind != WAIT_IDLE &&
	         wait->kind != WAIT_JOIN)
		server->may_serve_any = true;
}

static struct server *study_server(struct analysis *analysis, const struct process *process)
{
	struct server *server = arena_new(analysis->arena, struct server);

	vec_foreach(thread, &process->threads) {
		struct node *node = analysis_find_thread_node(analysis, thread);

		if (is_deadlocked(node))
			server->stuck_thread = server->stuck_thread ?: node;
		else if (thread->state != THREAD_DEAD)
			note_free_thread(analysis, server, thread);
	}
	return server;
}

/* The stuck thread that the socket seems to wait for, or NULL. */
static struct node *stuck_server_of(struct analysis *analysis, struct table *servers,
                                    const struct node *socket)
{
	const struct peer *peer = &socket->awaited->peer;
	const struct process *holder = NULL;
	struct server *server;

	vec_foreach(edge, &socket->edges) {
		if (!edge->is_weak && holder)
			return NULL;
		holder = edge->is_weak ? holder : edge->to->process;
	}
	if (!holder || holder == socket->process)
		return NULL;
	server = table_get_number(servers, holder->pid) ?: study_server(analysis, holder);
	table_set_number(analysis->arena, servers, holder->pid, server);
	if (server->may_serve_any ||
	    (peer->unaccepted ? server->accepts
	                      : table_get_number(&server->read_sockets, peer->inode) != NULL))
		return NULL;
	return server->stuck_thread;
}

bool socket_clients_attach(struct analysis *analysis)
{
	struct table servers = {};
	bool changed = false;

	vec_foreach(item, &analysis->nodes) {
		struct node *socket = *item, *thread;

		if (socket->type != NODE_SOCKET || socket->solved.stuck[LEVEL_HOPEFUL] ||
		    socket->rule.can_move)
			continue;
		thread = stuck_server_of(analysis, &servers, socket);
		if (!thread)
			continue;
		socket->edges.count = 0;
		socket->rule.guessed = changed = true;
		analysis_edge(analysis, socket, thread,
		              "seems to be left unserved, as its server is blocked in %s");
	}
	return changed;
}
