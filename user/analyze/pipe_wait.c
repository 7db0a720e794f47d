/* A reader waits for any process that holds the write end, and a writer for any that holds the read end. */
#include <signal.h>

#include "analyze/holders.h"
#include "analyze/waits.h"

static bool is_far_end(const struct descriptor *held, const struct awaited *awaited)
{
	return held->kind == DESCRIPTOR_PIPE && held->inode == awaited->descriptor.inode &&
	       (awaited->for_writing ? held->reads : held->writes);
}

/* A handler for one of these is there to do work, which may be to use the pipe. The others end a program. */
static bool takes_orders_by_signal(struct analysis *analysis, const struct process *process)
{
	const uint64_t routine = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) |
	                         SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGPIPE) |
	                         SIGNAL_BIT(SIGWINCH);

	return !analysis_relatives(analysis, process)->in_job &&
	       (!analysis_has_signals(analysis, process) ||
	        signals_caught_asynchronously(&process->signals) & ~routine);
}

static void expand_pipe(struct analysis *analysis, struct node *pipe)
{
	holding_vec holdings = holders_find(analysis, pipe);
	const struct process *last = NULL;

	vec_foreach(holding, &holdings) {
		pipe->can_move |= holding->process->descriptors.hides_some;
		if (holding->process == last || !is_far_end(holding->descriptor, pipe->awaited))
			continue;
		last = holding->process;
		if (!pipe->unsearched)
			pipe->guessed |= takes_orders_by_signal(analysis, last);
		analysis_edge(analysis, pipe, process_node(analysis, last),
		              pipe->awaited->for_writing ? "is full, and its read end is held by %s"
		                                         : "is empty, and its write end is held by %s");
	}
}

static bool is_self_pipe(struct analysis *analysis, const struct process *process,
                         const struct awaited *awaited)
{
	struct table *pipes = &analysis_relatives(analysis, process)->descriptors_by_inode;

	if (!pipes->count)
		vec_foreach(held, &process->descriptors.held)
			table_set(analysis->arena, pipes,
			          (uint64_t[]){held->inode, held->kind == DESCRIPTOR_PIPE && held->writes},
			          sizeof(uint64_t[2]), held);
	return !awaited->for_writing &&
	       table_get(pipes, (uint64_t[]){awaited->descriptor.inode, true}, sizeof(uint64_t[2]));
}

bool pipe_wait(struct analysis *analysis, struct node *node, const struct awaited *awaited)
{
	const struct process *process = node->process;

	/* Opened both ways, it is a shell's way to sleep. */
	if (awaited->descriptor.reads && awaited->descriptor.writes)
		return false;
	if (is_self_pipe(analysis, process, awaited)) {
		if (!analysis_has_signals(analysis, process))
			return false;
		if (signals_caught_asynchronously(&process->signals))
			return signals_catch(&process->signals, SIGCHLD) &&
			       child_wait_by_signal(analysis, node);
	}
	analysis_edge(analysis, node,
	              analysis_node(analysis, (uint64_t[3]){awaited->descriptor.inode, awaited->for_writing},
	                            &(struct node){.type = PARTY_PIPE, .awaited = awaited}, expand_pipe),
	              awaited->for_writing ? "waits to write to %s" : "waits to read from %s");
	return true;
}
