/* The search has two stages. While a pipe or file lock has no known holder that can move, read the
 * descriptors of the blocked processes: those do not change, so each process is read once. Read the other
 * processes only if all known holders then turn out to be stuck. A node is *unsettled* while it looks stuck
 * and may have more holders. */
#include "analyze/waits/holder_search.h"

#include "analyze/waits/holders.h"
#include "analyze/waits/waits.h"

enum {
	/* This many workers of one parent count as a pool. Each may have inherited the pipes of all earlier
	 * workers, so reading them all takes quadratic time. */
	SMALLEST_POOL = 8
};

static bool is_unsettled(const struct node *node, enum level level)
{
	return node->rule.unsearched && node->solved.stuck[level];
}

static bool any_is_unsettled(const struct analysis *analysis, enum level level)
{
	vec_foreach(node, &analysis->nodes)
		if (is_unsettled(*node, level))
			return true;
	return false;
}

static bool is_blocked(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD &&
		    (!thread_is_followed(process, thread) || thread->wait.kind == WAIT_EVENTS ||
		     thread->since > analysis->now - analysis->snapshot->settle))
			return false;
	return true;
}

static bool uses_epoll(const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (wait_indefinite_kind(&thread->wait) == WAIT_EPOLL)
			return true;
	return false;
}

static bool is_costly_to_read(const struct analysis *analysis, const struct process *process)
{
	const struct process *parent = process->forked && process->in_scope
	                                       ? snapshot_find_process(analysis->snapshot, process->parent)
	                                       : NULL;

	return process_has_many_descriptors(process) ||
	       (parent && analysis_process_info(analysis, parent)->children.count >= SMALLEST_POOL);
}

/* Whether each of its threads is in the graph, and none is known to be able to move. */
static bool may_be_stuck(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads) {
		const struct node *node = analysis_find_thread_node(analysis, thread);

		if (thread->state != THREAD_DEAD && (!node || !node->solved.stuck[LEVEL_WORST]))
			return false;
	}
	return true;
}

/* The pids of the processes that wait for a node that is unsettled at this level, and of their
 * parents and children. */
static struct table kin_of_waiters(struct analysis *analysis, enum level level)
{
	struct table waiters = {}, kin = {};

	vec_foreach(node, &analysis->nodes)
		for (size_t i = 0; is_unsettled(*node, level) && i < (*node)->solved.waiters.count; i++) {
			const struct process *waiter = (*node)->solved.waiters.items[i]->process;

			table_set_number(analysis->arena, &waiters, waiter->pid, *node);
			table_set_number(analysis->arena, &kin, waiter->pid, *node);
			table_set_number(analysis->arena, &kin, waiter->parent, *node);
		}
	vec_foreach(process, &analysis->snapshot->processes)
		if (table_get_number(&waiters, process->parent))
			table_set_number(analysis->arena, &kin, process->pid, &kin);
	return kin;
}

bool holder_search_seed(struct analysis *analysis)
{
	size_t known = analysis->nodes.count;
	struct table kin;

	if (!analysis_has_revision(analysis, REVISION_RESCUERS) || !any_is_unsettled(analysis, LEVEL_WORST))
		return false;
	kin = kin_of_waiters(analysis, LEVEL_WORST);
	/* A large epoll set belongs to a server, and listing it would hold up the server. */
	vec_foreach(process, &analysis->snapshot->processes)
		if (!process_is_searched(process) && is_blocked(analysis, process) &&
		    (uses_epoll(process)
		             ? table_get_number(&kin, process->pid) && !process_has_many_descriptors(process)
		             : is_costly_to_read(analysis, process)))
			process_node(analysis, process);
	return analysis->nodes.count > known;
}

/* Asks for the process's descriptors. Returns false if they have been read already. */
static bool ask(struct analysis *analysis, const struct process *process)
{
	if (process_is_searched(process))
		return false;
	analysis_need(analysis, (struct need){NEED_DESCRIPTORS, .pid = process->pid});
	return true;
}

static bool ask_for_known(struct analysis *analysis, const struct process *process)
{
	if (process_is_searched(process) || process->descriptors.recheck_fact.state ||
	    !process->known_descriptors.count)
		return false;
	analysis_need(analysis, (struct need){NEED_KNOWN_DESCRIPTORS, .pid = process->pid});
	return true;
}

/* A busy process has to be read again at every scan, so first recheck only the descriptors that it
 * was known to hold. */
static bool ask_feeder(struct analysis *analysis, const struct process *process)
{
	return process && (ask_for_known(analysis, process) || ask(analysis, process));
}

/* A *feeder* holds the other ends of a pool's pipes. It is the workers' parent, or else a sibling or
 * grandparent with a descriptor for each worker. */
static bool ask_feeders(struct analysis *analysis, const struct process *parent)
{
	const struct process *grandparent = snapshot_find_process(analysis->snapshot, parent->parent);
	bool asked = false;

	if (ask_feeder(analysis, parent))
		return true;
	vec_foreach(child, &analysis_process_info(analysis, parent)->children)
		if (!may_be_stuck(analysis, *child) &&
		    (process_has_many_descriptors(*child) || !is_blocked(analysis, *child)))
			asked |= ask_feeder(analysis, *child);
	return ask_feeder(analysis, grandparent) || asked;
}

static bool is_suspect(const struct analysis *analysis, const struct process *process)
{
	return !process_is_searched(process) && is_blocked(analysis, process) &&
	       may_be_stuck(analysis, process);
}

static bool ask_for_pool(struct analysis *analysis, const struct process *parent)
{
	size_t workers = 0;

	vec_foreach(child, &analysis_process_info(analysis, parent)->children)
		workers += is_costly_to_read(analysis, *child) && is_suspect(analysis, *child);
	return workers >= SMALLEST_POOL && ask_feeders(analysis, parent);
}

/* A job's processes are read even if they move, since a job that queues behind one is not stalled. */
static void search_the_blocked(struct analysis *analysis)
{
	struct table postponed = {};

	vec_foreach(process, &analysis->snapshot->processes)
		if (ask_for_pool(analysis, process))
			table_set_number(analysis->arena, &postponed, process->pid, process);
	vec_foreach(process, &analysis->snapshot->processes) {
		bool in_job = analysis_process_info(analysis, process)->in_job;
		bool wanted;

		if (process_is_searched(process))
			continue;
		if (!is_blocked(analysis, process))
			wanted = in_job;
		else if (is_costly_to_read(analysis, process))
			wanted = may_be_stuck(analysis, process) &&
			         !table_get_number(&postponed, process->parent);
		else
			wanted = in_job || !uses_epoll(process) || may_be_stuck(analysis, process);
		if (wanted)
			ask(analysis, process);
	}
}

/* Asks for the reference counts of the known holders. Returns whether that added any need. */
static bool count_references(struct analysis *analysis)
{
	size_t needs = analysis->conclusion->needs.count;
	struct table asked = {};

	vec_foreach(node, &analysis->nodes)
		for (size_t i = 0; is_unsettled(*node, LEVEL_HOPEFUL) && i < (*node)->edges.count; i++) {
			const struct process *holder = (*node)->edges.items[i].to->process;

			if (!table_get_number(&asked, holder->pid))
				holders_are_counted(analysis, holder);
			table_set_number(analysis->arena, &asked, holder->pid, *node);
		}
	return analysis->conclusion->needs.count > needs;
}

static bool ask_former_holders(struct analysis *analysis)
{
	struct table sought = {};
	bool asked = false;

	vec_foreach(node, &analysis->nodes)
		if (is_unsettled(*node, LEVEL_HOPEFUL))
			table_set_number(analysis->arena, &sought, holders_sought_inode(*node), *node);
	vec_foreach(process, &analysis->snapshot->processes)
		vec_foreach(known, &process->known_descriptors)
			if (table_get_number(&sought, known->inode)) {
				asked |= ask_for_known(analysis, process);
				break;
			}
	return asked;
}

static void search_the_rest(struct analysis *analysis)
{
	struct table kin = kin_of_waiters(analysis, LEVEL_HOPEFUL);
	bool asked = false;

	if (count_references(analysis) || ask_former_holders(analysis))
		return;
	vec_foreach(process, &analysis->snapshot->processes)
		if (table_get_number(&kin, process->pid))
			asked |= ask(analysis, process);
	for (int with_costly = 0; !asked && with_costly <= 1; with_costly++)
		vec_foreach(process, &analysis->snapshot->processes)
			if (with_costly || !is_blocked(analysis, process) ||
			    !is_costly_to_read(analysis, process))
				asked |= ask(analysis, process);
}

/* Once most processes have been searched, new ones are read without waiting for the other needs to be met:
 * after the second look, some of those are never met. */
static bool is_mostly_searched(const struct snapshot *snapshot)
{
	size_t searched = 0;

	vec_foreach(process, &snapshot->processes)
		searched += process_is_searched(process);
	return 2 * searched > snapshot->processes.count;
}

/* Reports a process whose descriptors cannot be read as a gap, but only if it may hide a hang or
 * prevents a proof. */
static void note_unreadable(struct analysis *analysis)
{
	bool stands_in_the_way = false, lacks_holder = false;

	vec_foreach(node, &analysis->nodes) {
		if (!node_type_has((*node)->type, HAS_HOLDERS))
			continue;
		stands_in_the_way |= (*node)->solved.stuck[LEVEL_LOOSE] && (*node)->rule.guessed;
		lacks_holder |=
			!(*node)->edges.count && ((*node)->type != NODE_SOCKET || !(*node)->rule.can_move);
	}
	vec_foreach(process, &analysis->snapshot->processes)
		if (process->descriptors.fact.state == FACT_FAILED &&
		    (stands_in_the_way ||
		     (lacks_holder && is_blocked(analysis, process) &&
		      (process->in_scope || (process->descriptors.fact.error != EACCES &&
		                             process->descriptors.fact.error != EPERM &&
		                             process->descriptors.fact.error != ETIMEDOUT)))))
			analysis_has(analysis, process->descriptors.fact,
			             (struct need){NEED_DESCRIPTORS,
			                           .pid = analysis_process(analysis, process->pid)->pid});
}

void holder_search_continue(struct analysis *analysis)
{
	if (!analysis->holders)
		return;
	note_unreadable(analysis);
	if (any_is_unsettled(analysis, LEVEL_WORST))
		search_the_blocked(analysis);
	if (any_is_unsettled(analysis, LEVEL_HOPEFUL) &&
	    (!analysis->conclusion->needs.count || is_mostly_searched(analysis->snapshot)))
		search_the_rest(analysis);
}
