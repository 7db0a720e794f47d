#include "analyze/why/deadlocks.h"

#include "analyze/why/step.h"

struct deadlocks {
	struct table roots;    /* by tid: the root that the thread is in, or waits for */
	struct table findings; /* by the pid and tid (minus the id for a goroutine), or the job, of a waiter
	                          in a finding's cause */
};

/* A stalled job is no cycle, so trails go on through it. The other roots that are left out are idle daemons:
 * a master that sleeps until a signal while its workers read from it, and what may be condition variables. */
static bool is_deadlock(const struct root *root)
{
	bool has_job = false, may_be_idle = root->level == LEVEL_LOOSE;

	vec_foreach(node, &root->nodes) {
		if ((*node)->job && (*node)->rule.dead_end)
			return false;
		has_job |= (*node)->job != NULL;
		may_be_idle |= (*node)->role == ROLE_AWAITS_SIGCHLD || (*node)->role == ROLE_MAY_BE_IDLE;
	}
	return has_job || !may_be_idle;
}

/* Negative, so that it is never a tid. */
static int goroutine_key(int64_t goroutine)
{
	return -(int)(goroutine % INT32_MAX);
}

static void index_findings(struct inquiry *inquiry, const finding_vec *findings)
{
	vec_foreach(finding, findings)
		vec_foreach(link, &finding->chain)
			if (!link->victim && finding->certainty != CERTAINTY_RISK &&
			    finding->kind != KIND_JOB_STALLED)
				table_set(inquiry->arena, &inquiry->deadlocks->findings,
				          (int[]){link->from.pid,
				                  link->from.tid ?: goroutine_key(link->from.goroutine),
				                  link->from.job},
				          sizeof(int[3]), (void *)finding->id);
}

static const char *id_of_node(const struct deadlocks *deadlocks, const struct node *node)
{
	int pid = node->process ? node->process->pid : 0;

	if (node->job)
		return table_get(&deadlocks->findings, (int[]){0, 0, node->job->id}, sizeof(int[3]));
	if (!node->thread)
		return NULL;
	if (thread_is_goroutine(node->thread))
		return table_get(
			&deadlocks->findings,
			(int[]){pid,
		                goroutine_key(
					process_language_thread(node->process, node->thread)->goroutine),
		                0},
			sizeof(int[3]));
	return table_get(&deadlocks->findings, (int[]){pid, node->thread->tid, 0}, sizeof(int[3]))
	               ?: table_get(&deadlocks->findings, (int[]){pid, 0, 0}, sizeof(int[3]));
}

static const char *id_of_root(const struct deadlocks *deadlocks, const struct root *root)
{
	const char *id = NULL;

	vec_foreach(node, &root->nodes) {
		id = id ?: id_of_node(deadlocks, *node);
		vec_foreach(waiter, &(*node)->solved.waiters)
			if (!id && (*node)->rule.dead_end)
				id = id_of_node(deadlocks, *waiter);
	}
	return id;
}

static void spread(struct inquiry *inquiry, const struct root *root, struct table *reached)
{
	node_vec queue = {};

	vec_foreach(node, &root->nodes)
		vec_push(inquiry->arena, &queue, *node);
	for (size_t i = 0; i < queue.count; i++) {
		if (queue.items[i]->thread)
			table_set_number(inquiry->arena, &inquiry->deadlocks->roots,
			                 queue.items[i]->thread->tid, (void *)root);
		vec_foreach(waiter, &queue.items[i]->solved.waiters)
			if ((*waiter)->solved.stuck[LEVEL_LOOSE] && !(*waiter)->solved.root &&
			    !table_get_number(reached, (*waiter)->solved.index)) {
				table_set_number(inquiry->arena, reached, (*waiter)->solved.index, *waiter);
				vec_push(inquiry->arena, &queue, *waiter);
			}
	}
}

static struct deadlocks *deadlocks_of(struct inquiry *inquiry)
{
	struct table reached = {};

	if (inquiry->deadlocks)
		return inquiry->deadlocks;
	inquiry->deadlocks = arena_new(inquiry->arena, struct deadlocks);
	index_findings(inquiry, &inquiry->analysis->young_findings);
	index_findings(inquiry, &inquiry->analysis->conclusion->verdict.findings);
	vec_foreach(node, &inquiry->analysis->nodes) {
		const struct root *root = (*node)->solved.root;

		if (root && root->nodes.items[0] == *node &&
		    (id_of_root(inquiry->deadlocks, root) || is_deadlock(root)))
			spread(inquiry, root, &reached);
	}
	return inquiry->deadlocks;
}

const struct finding *deadlocks_finding(struct inquiry *inquiry, const struct root *root,
                                        const finding_vec *findings)
{
	const char *id = id_of_root(deadlocks_of(inquiry), root);
	const struct node *lead = root->nodes.items[0];

	/* A finding shows only one of the children that inherited the same lock, and lists the others' pids.
	 */
	vec_foreach(finding, findings)
		if (id ? finding->id == id
		       : lead->rule.dead_end && lead->process && finding->kind == lead->cause->kind &&
		                    ints_contain(&finding->pids, lead->process->pid))
			return finding;
	return NULL;
}

bool deadlock_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct root *root = table_get_number(&deadlocks_of(inquiry)->roots, trail->thread->tid);
	const struct node *member;

	if (!root)
		return false;
	trail->stuck = analysis_find_thread_node(inquiry->analysis, trail->thread);
	if (trail->stuck->language_wait) {
		trail->since = trail->stuck->thread->since;
		trail->since_is_lower_bound = trail->stuck->thread->since_is_lower_bound;
	}
	member = trail->stuck->solved.root ? trail->stuck : root->nodes.items[0];
	for (size_t i = 0; !member->thread && !member->rule.dead_end && i < root->nodes.count; i++)
		member = root->nodes.items[i];
	trail_end(inquiry, trail, CAUSE_CYCLE, WEIGHT_DEADLOCK, NULL);
	/* Of a server's threads, one that only waits for the others to end serves no client. */
	if (trail->stuck->language_wait && trail->stuck->language_wait->kind == ON_THREAD_END &&
	    !trail->stuck->solved.root)
		trail->length = -1;
	trail->end.root = root;
	trail->end.spot = (struct spot){.node = member};
	trail->end.clause = member->rule.dead_end ? "waits for a lock that nobody is left to release"
	                                          : "is in a deadlock";
	if (member->thread) {
		trail->end.process = member->process;
		trail->end.thread = member->thread;
	}
	return true;
}
