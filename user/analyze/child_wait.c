/* Waits for a child: in wait(), or for the signal that its exit sends. */
#include <signal.h>
#include <sys/syscall.h>

#include "analyze/waits.h"

/* The number by which its parent knows it; 0 where that is of a namespace between its own and ours. */
static int number_for_parent(const struct process *parent, const struct process *child)
{
	return !parent->namespace_depth                            ? child->pid
	       : parent->namespace_depth == child->namespace_depth ? child->ns_pid
	                                                           : 0;
}

void child_wait(struct analysis *analysis, struct node *node)
{
	int wanted = node->thread->wait.value;

	vec_foreach(child, &analysis_relatives(analysis, node->process)->children) {
		int number = number_for_parent(node->process, *child);

		if (!wanted || !number || number == wanted)
			analysis_edge(analysis, node, process_node(analysis, *child),
			              "waits for its child, %s");
	}
}

bool child_wait_by_signal(struct analysis *analysis, struct node *node)
{
	const struct relatives *relatives = analysis_relatives(analysis, node->process);
	size_t before = node->edges.count;

	vec_foreach(child, &relatives->children)
		if (process_live_thread(*child))
			analysis_edge(analysis, node, process_node(analysis, *child),
			              "waits for a signal from its child, %s");
	if (node->edges.count == before)
		return false;
	/* A daemon is there to be signalled from outside. A job's command is not. */
	node->by_signal = true;
	node->guessed |= !relatives->in_job;
	return true;
}

void signal_wait(struct analysis *analysis, struct node *node)
{
	if (!analysis_relatives(analysis, node->process)->children.count ||
	    !analysis_has_signals(analysis, node->process))
		return;
	/* sigwait() needs no handler, and we do not read its set. */
	node->guessed = !signals_catch(&node->process->signals, SIGCHLD);
	if (!node->guessed || node->thread->wait.syscall == SYS_rt_sigtimedwait)
		child_wait_by_signal(analysis, node);
}
