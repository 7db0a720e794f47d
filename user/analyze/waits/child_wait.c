/* Waits for a child: in wait(), or for the signal that its exit sends. */
#include <signal.h>

#include "analyze/waits/waits.h"

/* The child's pid in its parent's PID namespace. 0 if that is unknown, because the namespace is neither ours
 * nor the child's own. */
static int number_for_parent(const struct process *parent, const struct process *child)
{
	return !parent->namespace_depth                            ? child->pid
	       : parent->namespace_depth == child->namespace_depth ? child->ns_pid
	                                                           : 0;
}

/* A non-interactive shell makes the commands that it starts with & ignore SIGINT and SIGQUIT. */
static bool is_in_background(struct analysis *analysis, const struct process *child)
{
	const uint64_t marks = SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT);

	return process_live_thread(child) && analysis_has_signals(analysis, child) &&
	       (child->signals.ignored & marks) == marks;
}

/* A shell waits for any child, but continues only when its foreground command, the youngest child, has ended.
 * So the edges to background children are weak. */
static void set_background_aside(struct analysis *analysis, struct node *node)
{
	const struct process *youngest = node->edges.items[0].to->process;

	vec_foreach(edge, &node->edges)
		if (edge->to->process->start >= youngest->start)
			youngest = edge->to->process;
	if (is_in_background(analysis, youngest))
		return;
	vec_foreach(edge, &node->edges)
		edge->is_weak = is_in_background(analysis, edge->to->process);
}

static const struct table *children_by_number(struct analysis *analysis, const struct process *parent)
{
	struct process_info *info = analysis_consult(analysis, parent);

	if (!info->children_by_number.count)
		vec_foreach(child, &info->children)
			table_set_number(analysis->arena, &info->children_by_number,
			                 number_for_parent(parent, *child), child);
	return &info->children_by_number;
}

/* Whether orphaned descendants may be reparented to this process. Without BPF, a subreaper
 * cannot be ruled out. */
static bool may_adopt(const struct analysis *analysis, const struct process *process)
{
	return process->is_subreaper || process->ns_pid == 1 || !analysis->snapshot->has_bpf;
}

static struct node *family_node(struct analysis *analysis, const struct process *process, bool whole);

static void add_family(struct analysis *analysis, struct node *node, bool whole)
{
	vec_foreach(child, &analysis_consult(analysis, node->process)->children) {
		struct node *below = whole ? family_node(analysis, *child, true) : NULL;

		if (process_live_thread(*child))
			analysis_edge(analysis, node, process_node(analysis, *child), "has the child %s");
		if (below)
			analysis_edge(analysis, node, below, "has the descendants of %s");
	}
}

static void expand_children(struct analysis *analysis, struct node *node)
{
	add_family(analysis, node, false);
}

static void expand_descendants(struct analysis *analysis, struct node *node)
{
	add_family(analysis, node, true);
}

/* A node that can move if one of the process's children can, or with `whole` any of its descendants. NULL if
 * the process has no live child. */
static struct node *family_node(struct analysis *analysis, const struct process *process, bool whole)
{
	vec_foreach(child, &analysis_process_info(analysis, process)->children)
		if (process_live_thread(*child))
			return analysis_node(analysis, (uint64_t[3]){process->pid, 1 + whole},
			                     &(struct node){.type = NODE_PROCESS,
			                                    .process = process,
			                                    .role = ROLE_CHILDREN},
			                     whole ? expand_descendants : expand_children);
	return NULL;
}

void family_weak_edge(struct analysis *analysis, struct node *from, const struct process *process)
{
	struct node *family = family_node(analysis, process, may_adopt(analysis, process));

	if (family)
		vec_push(analysis->arena, &from->edges, (struct edge){family, NULL, true});
}

static void add_children(struct analysis *analysis, struct node *node, bool foreground_only)
{
	const struct process_info *info = analysis_consult(analysis, node->process);
	int wanted = node->thread->wait.child;
	const struct table *by_number = children_by_number(analysis, node->process);
	process_vec candidates = info->children;

	if (wanted && !table_get_number(by_number, 0)) {
		candidates.items = table_get_number(by_number, wanted);
		candidates.count = candidates.items != NULL;
	}
	vec_foreach(child, &candidates) {
		int number = number_for_parent(node->process, *child);

		if (!wanted || !number || number == wanted)
			analysis_edge(analysis, node, process_node(analysis, *child),
			              "waits for its child, %s");
	}
	if (foreground_only && node->edges.count > 1)
		set_background_aside(analysis, node);
	/* wait() also returns at each stop of a process that is being traced, whoever its parent is. */
	vec_foreach(tracee, &info->tracees)
		if ((*tracee)->parent != node->process->pid && (!wanted || table_get_number(by_number, 0)))
			analysis_edge(analysis, node, process_node(analysis, *tracee), "traces %s");
	if (!wanted && node->edges.count && may_adopt(analysis, node->process) &&
	    analysis_has_revision(analysis, REVISION_RESCUERS))
		family_weak_edge(analysis, node, node->process);
}

void child_wait(struct analysis *analysis, struct node *node)
{
	add_children(analysis, node, analysis_consult(analysis, node->process)->in_job);
}

void foreground_wait(struct analysis *analysis, struct node *node)
{
	add_children(analysis, node, true);
}

bool child_wait_by_signal(struct analysis *analysis, struct node *node)
{
	const struct process_info *info = analysis_consult(analysis, node->process);
	size_t before = node->edges.count;

	vec_foreach(child, &info->children)
		if (process_live_thread(*child))
			analysis_edge(analysis, node, process_node(analysis, *child),
			              "waits for a signal from its child, %s");
	if (node->edges.count == before)
		return false;
	/* A daemon expects signals from outside, so the edges are a guess. A job's command does not. */
	node->role = ROLE_AWAITS_SIGCHLD;
	node->rule.guessed |= !info->in_job;
	return true;
}

void signal_wait(struct analysis *analysis, struct node *node)
{
	if (!analysis_consult(analysis, node->process)->children.count ||
	    !analysis_has_signals(analysis, node->process))
		return;
	/* sigwait() needs no handler, and we do not read the set of signals that it waits for. */
	node->rule.guessed = !signals_catch(&node->process->signals, SIGCHLD);
	if (!node->rule.guessed || node->thread->wait.call == SYSCALL_rt_sigtimedwait)
		child_wait_by_signal(analysis, node);
}
