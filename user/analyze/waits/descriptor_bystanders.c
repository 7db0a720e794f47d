/* Cycles through pipes, sockets, file locks and children, in processes that have bystanders.
 *
 * A *trial* replaces each process that can move by a *stand-in*, which is stuck if one of the process's
 * threads is, and sees which cycles appear. Every idle connection is such a cycle. So one is kept only if it
 * is abnormal in itself, and if nothing suggests that one of the other threads serves it. */
#include "analyze/graph/solve.h"
#include "analyze/waits/bystanders.h"
#include "analyze/waits/holders.h"
#include "analyze/waits/language_wait.h"
#include "analyze/waits/waits.h"

#define LONGEST_PREEMPTION (500 * MSEC)
enum {
	MOST_STEPS = 8 /* each leads through one more process with bystanders, and solves the graph */
};

/* What makes a cycle abnormal. The two are tried in turn. */
enum trial_kind {
	TRIAL_BACKLOG,     /* it has data that nobody takes, or a file lock; any threads may be in it */
	TRIAL_MAIN_THREADS /* it has the main thread of each process, and their other threads are quiet */
};

/* An edge that the trial has redirected. */
struct detour {
	struct node *from;
	size_t index;
	struct node *process;
};

struct trial {
	struct analysis *analysis;
	enum trial_kind kind;
	VEC(struct detour) detours;
	const struct root **root_of; /* by node index; NULL outside the cycles that are kept */
};

static bool is_descriptor(const struct node *node)
{
	return node->type == NODE_PIPE || node->type == NODE_SOCKET || node->type == NODE_FILE_LOCK;
}

static bool is_lasting(const struct analysis *analysis, const struct node *node)
{
	if (node->type == NODE_THREAD)
		return node->thread->wait.kind == WAIT_CHILD && wait_has_lasted(analysis, node->thread);
	return is_descriptor(node) && node_has_lasting_waiter(analysis, node);
}

/* Java's Process.waitFor() shows only as a futex. */
static bool awaits_child_in_language(struct analysis *analysis, const struct process *process,
                                     const struct thread *thread)
{
	const struct language_wait *wait = language_wait_followed(analysis, process, thread);

	return wait && wait->kind == ON_PROCESS_END && wait_has_lasted(analysis, thread);
}

/* A goroutine that reads is as likely to be idle as not, and nothing says for how long it has been. */
static void expand_stand_in(struct analysis *analysis, struct node *node, bool main_only)
{
	foreach_thread_or_goroutine(thread, node->process)
		if ((!main_only || thread->tid == node->process->pid) &&
		    !thread_is_go_poller(node->process, thread) &&
		    (!thread_is_goroutine(thread) || thread->wait.kind == WAIT_WRITE) &&
		    (thread_may_be_in_cycle(analysis, node->process, thread) ||
		     awaits_child_in_language(analysis, node->process, thread)))
			analysis_edge(analysis, node, thread_node(analysis, node->process, thread),
			              thread_link_phrase(node->process, thread));
}

static void expand_for_any_thread(struct analysis *analysis, struct node *node)
{
	expand_stand_in(analysis, node, false);
}

static void expand_for_main_thread(struct analysis *analysis, struct node *node)
{
	expand_stand_in(analysis, node, true);
}

static struct node *stand_in(const struct trial *trial, const struct process *process)
{
	return analysis_node(trial->analysis, (uint64_t[3]){process->pid, 0, 1 + trial->kind},
	                     &(struct node){.type = NODE_PROCESS,
	                                    .role = ROLE_WITH_BYSTANDERS,
	                                    .process = process,
	                                    .rule = {.needs_all = true, .guessed = true}},
	                     trial->kind == TRIAL_BACKLOG ? expand_for_any_thread : expand_for_main_thread);
}

static bool needs_stand_in(const struct trial *trial, const struct edge *edge)
{
	const struct process *process = edge->to->process;
	const struct thread *main;

	if (edge->is_weak || edge->to->type != NODE_PROCESS || edge->to->role != ROLE_PLAIN ||
	    edge->to->solved.stuck[LEVEL_SUSPECTED] || process_live_threads(process) < 2)
		return false;
	main = process_find_thread(process, process->pid);
	return trial->kind == TRIAL_BACKLOG ||
	       (main && thread_may_be_in_cycle(trial->analysis, process, main));
}

/* A cycle through a backlog can be reached from it. Leaving out the rest spares the threads of large servers.
 */
static node_vec nodes_beyond_backlogs(const struct analysis *analysis, struct arena *arena)
{
	bool *is_reached = arena_array(arena, bool, analysis->nodes.count);
	node_vec nodes = {};

	vec_foreach(node, &analysis->nodes)
		if ((is_reached[(*node)->solved.index] =
		             node_is_backlog(*node) && is_lasting(analysis, *node)))
			vec_push(arena, &nodes, *node);
	for (size_t i = 0; i < nodes.count; i++)
		vec_foreach(edge, &nodes.items[i]->edges)
			if (!edge->is_weak && !is_reached[edge->to->solved.index]) {
				is_reached[edge->to->solved.index] = true;
				vec_push(arena, &nodes, edge->to);
			}
	return nodes;
}

/* Returns whether it has added any. What they lead to may need a detour too. */
static bool add_detours(struct trial *trial)
{
	cleanup(arena_free) struct arena scratch = {};
	struct analysis *analysis = trial->analysis;
	node_vec nodes =
		trial->kind == TRIAL_BACKLOG ? nodes_beyond_backlogs(analysis, &scratch) : analysis->nodes;
	size_t known = trial->detours.count;

	vec_foreach(item, &nodes) {
		struct node *node = *item;

		if (!is_lasting(analysis, node))
			continue;
		vec_foreach(edge, &node->edges) {
			if (!needs_stand_in(trial, edge))
				continue;
			vec_push(analysis->arena, &trial->detours,
			         (struct detour){node, edge - node->edges.items, edge->to});
			edge->to = stand_in(trial, edge->to->process);
		}
	}
	return trial->detours.count > known;
}

/* It sleeps or idles, and nothing from outside its process can give it work. */
static bool is_quiet(const struct thread *thread)
{
	const struct wait *wait = wait_at_first_look(thread);

	return wait->kind == WAIT_SLEEP || wait->kind == WAIT_SIGNAL || wait->kind == WAIT_JOIN ||
	       wait->kind == WAIT_IDLE || (wait_kinds[wait->kind].object == ON_FD_SET && !wait->fd_set.count);
}

static bool waits_for_clients(const struct thread *thread)
{
	return wait_at_first_look(thread)->kind == WAIT_ACCEPT || wait_has(wait_at_first_look(thread), POLLS);
}

/* Whether the kernel knows that the process has never taken data from the pipe, or never put any in. */
static bool is_pipe_unused(struct analysis *analysis, const struct node *pipe, const struct process *process)
{
	if (!holders_are_counted(analysis, process))
		return false;
	vec_foreach(held, &process->descriptors.held)
		if (held->kind == DESCRIPTOR_PIPE && held->inode == pipe->awaited->descriptor.inode)
			return pipe->awaited->for_writing ? held->never_read : held->never_written;
	return false;
}

/* A slow consumer may read a page and then work through it for minutes, which looks like a heartbeat. But it
 * has read before. A thread that has exited meanwhile serves nothing. */
static bool has_moved_data(struct analysis *analysis, const struct process *process,
                           const struct thread *thread, bool by_reading)
{
	if (!analysis_has(analysis, thread->io.fact,
	                  (struct need){NEED_THREAD_IO, process->pid, .tid = thread->tid}))
		return thread->io.fact.state != FACT_GONE;
	return by_reading ? thread->io.has_read || thread->wait.kind == WAIT_SPLICE : thread->io.has_written;
}

/* Whether the process awaits an answer on a pipe that has never carried one. */
static bool was_never_answered(struct analysis *analysis, const struct root *root,
                               const struct process *process)
{
	vec_foreach(node, &root->nodes)
		if ((*node)->type == NODE_PIPE && !(*node)->awaited->for_writing &&
		    (*node)->solved.waiters.items[0]->process == process)
			return is_pipe_unused(analysis, *node, process);
	return false;
}

/* Whether the thread has run since the waiters blocked. A reader that a write has woken can take the writer's
 * CPU, and be asleep again before the writer is, so a run just after does not count. */
static bool has_run_since(const struct thread *thread, const struct node *node)
{
	vec_foreach(waiter, &node->solved.waiters)
		if ((*waiter)->thread && thread->since <= (*waiter)->thread->since + LONGEST_PREEMPTION)
			return false;
	return true;
}

/* Whether every wait of the cycle is one to send, so that each side would have to be a slow consumer. */
static bool all_send(const struct root *root)
{
	vec_foreach(node, &root->nodes)
		if ((*node)->thread && (*node)->thread->wait.kind != WAIT_JOIN &&
		    !node_is_backlog((*node)->edges.items[0].to))
			return false;
	return true;
}

/* The kernel does not count send() and recv() for each thread. So a sleeper may be the socket's consumer
 * unless the queues are known to stand still, and its producer unless it has woken since and sent nothing. */
static bool may_serve_socket(struct analysis *analysis, const struct root *root, const struct node *socket,
                             const struct thread *thread)
{
	const struct traffic *traffic = &socket->awaited->peer.traffic;
	bool sleeps = wait_will_time_out(wait_at_first_look(thread));

	if (!socket->awaited->for_writing)
		return !is_quiet(thread) || (sleeps && !has_run_since(thread, socket));
	if (traffic->far_end_never_read || thread->wait.kind == WAIT_ACCEPT)
		return socket->awaited->peer.unaccepted && !is_quiet(thread);
	return !is_quiet(thread) ||
	       (sleeps && !all_send(root) &&
	        !(traffic->unchanged_since &&
	          traffic->unchanged_since < analysis->now - MAX(analysis->snapshot->min_age, SECOND)));
}

/* Whether a thread outside the cycle may be the one that `from` really waits for. */
static bool may_serve(const struct trial *trial, const struct root *root, const struct detour *detour,
                      const struct thread *thread, bool is_unused)
{
	const struct node *from = detour->from;
	const struct process *process = detour->process->process;

	if (from->type == NODE_THREAD)
		return trial->kind == TRIAL_MAIN_THREADS && !is_quiet(thread);
	if (from->type == NODE_SOCKET)
		return may_serve_socket(trial->analysis, root, from, thread);
	if (from->type == NODE_FILE_LOCK)
		return !is_quiet(thread) && !waits_for_clients(thread);
	if (from->awaited->for_hangup)
		return !is_quiet(thread);
	if (!from->awaited->for_writing && !is_quiet(thread))
		return true;
	/* A heartbeat may write to a log. It has run since, without feeding the pipe, and no exchange has
	 * ever worked. */
	if (!from->awaited->for_writing && has_run_since(thread, from) &&
	    was_never_answered(trial->analysis, root, process))
		return false;
	return !is_unused && has_moved_data(trial->analysis, process, thread, from->awaited->for_writing);
}

/* Returns whether all of the process's threads that can move are bystanders, and if so names them. */
static bool has_only_bystanders(const struct trial *trial, const struct root *root,
                                const struct detour *detour)
{
	struct analysis *analysis = trial->analysis;
	const struct process *process = detour->process->process;
	bool is_unused = detour->from->type == NODE_PIPE && is_pipe_unused(analysis, detour->from, process);
	thread_vec bystanders = {};
	bool is_served = false;

	vec_foreach(thread, &process->threads) {
		const struct node *node = analysis_find_thread_node(analysis, thread);

		if (thread->state == THREAD_DEAD || (node && node->solved.stuck[LEVEL_HOPEFUL]))
			continue;
		/* Go on after the first, so that all facts are asked for in one round. */
		if (thread->state == THREAD_STOPPED || may_serve(trial, root, detour, thread, is_unused)) {
			is_served = true;
			note_if_awake(analysis, thread);
		}
		vec_push(analysis->arena, &bystanders, thread);
	}
	detour->from->edges.items[detour->index].to->rule.doubt =
		bystanders_note(analysis, process, &bystanders);
	return !is_served;
}

/* The waiter's process has the other end too: it is a shared queue, or how other threads wake an event loop.
 */
static bool is_own_channel(const struct node *node)
{
	vec_foreach(edge, &node->edges)
		if (!edge->is_weak && edge->to->process == node->solved.waiters.items[0]->process)
			return true;
	return false;
}

/* Within one process, waiting for a pipe or a file lock is an ordinary way to wait for another thread. */
static bool is_abnormal(const struct trial *trial, const struct root *root)
{
	bool has_backlog = false, has_full_pipe = false, spans_processes = false;
	const struct process *process = NULL;

	vec_foreach(item, &root->nodes) {
		const struct node *node = *item;

		if (node_type_has(node->type, OF_SYSTEMD) || node->role == ROLE_AWAITS_SIGCHLD)
			return false;
		if (trial->kind == TRIAL_MAIN_THREADS && is_descriptor(node) && !node_is_backlog(node) &&
		    is_own_channel(node))
			return false;
		has_backlog |= node_is_backlog(node);
		has_full_pipe |= node_is_backlog(node) && node->type == NODE_PIPE;
		if (node->type == NODE_THREAD) {
			spans_processes |= process && process != node->process;
			process = node->process;
		}
	}
	return has_full_pipe || (spans_processes && (has_backlog || trial->kind == TRIAL_MAIN_THREADS));
}

static const struct root *root_of_detour(const struct trial *trial, const struct detour *detour)
{
	const struct root *root = trial->root_of[detour->from->solved.index];

	return root == trial->root_of[detour->from->edges.items[detour->index].to->solved.index] ? root
	                                                                                         : NULL;
}

static void mark_root(struct trial *trial, const struct root *root, bool is_kept)
{
	vec_foreach(node, &root->nodes)
		trial->root_of[(*node)->solved.index] = is_kept ? root : NULL;
}

/* An unfinished search for holders is taken to find no more. That makes the search go on, if a cycle is kept.
 */
static void judge_cycles(struct trial *trial)
{
	struct analysis *analysis = trial->analysis;
	root_vec roots = roots_at_level(analysis->arena, &analysis->nodes, LEVEL_HOPEFUL);

	trial->root_of = arena_array(analysis->arena, const struct root *, analysis->nodes.count);
	vec_foreach(root, &roots)
		mark_root(trial, *root, is_abnormal(trial, *root));
	vec_foreach(detour, &trial->detours) {
		const struct root *root = root_of_detour(trial, detour);

		if (root && !has_only_bystanders(trial, root, detour))
			mark_root(trial, root, false);
	}
}

/* Leaves a stand-in only its edges within a cycle that is kept. With none, it can move. */
static void trim_stand_in(const struct trial *trial, struct node *node)
{
	const struct root *root = trial->root_of[node->solved.index];
	size_t kept = 0;

	vec_foreach(edge, &node->edges)
		if (root && trial->root_of[edge->to->solved.index] == root)
			node->edges.items[kept++] = *edge;
	node->edges.count = kept;
}

/* A process cannot exit while its main thread is stuck, so a parent that waits for it is a victim. */
static bool is_waiting_parent(const struct detour *detour, const struct node *stand_in)
{
	vec_foreach(edge, &stand_in->edges)
		if (detour->from->type == NODE_THREAD && edge->to->thread->tid == stand_in->process->pid)
			return true;
	return false;
}

static void end_detours(struct trial *trial)
{
	vec_foreach(detour, &trial->detours) {
		struct edge *edge = &detour->from->edges.items[detour->index];

		trim_stand_in(trial, edge->to);
		if (!root_of_detour(trial, detour) && !is_waiting_parent(detour, edge->to))
			edge->to = detour->process;
	}
}

/* Returns whether the graph has to be solved again. */
static bool hold_trial(struct analysis *analysis, enum trial_kind kind)
{
	struct trial trial = {.analysis = analysis, .kind = kind};

	for (int step = 0; step < MOST_STEPS && add_detours(&trial); step++)
		analysis_solve(analysis);
	if (!trial.detours.count)
		return false;
	judge_cycles(&trial);
	end_detours(&trial);
	return true;
}

bool bystanders_of_descriptors(struct analysis *analysis)
{
	if (hold_trial(analysis, TRIAL_BACKLOG))
		solve(analysis->arena, &analysis->nodes);
	return hold_trial(analysis, TRIAL_MAIN_THREADS);
}
