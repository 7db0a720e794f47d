/* A reader waits for any process that holds the write end, and a writer for any that holds the read end. */
#include <signal.h>

#include "analyze/waits/holders.h"
#include "analyze/waits/waits.h"

static bool is_far_end(const struct node *pipe, const struct holding *holding)
{
	const struct descriptor *held = holding->descriptor;

	return held->kind == DESCRIPTOR_PIPE && (pipe->awaited->for_writing ? held->reads : held->writes);
}

static void expand_pipe(struct analysis *analysis, struct node *pipe)
{
	const struct awaited *awaited = pipe->awaited;
	holding_vec holdings = holders_find(analysis, pipe, is_far_end);

	holders_add_edges(analysis, pipe, &holdings,
	                  awaited->for_hangup    ? "stays open, as its other end is held by %s"
	                  : awaited->for_writing ? "is full, and its read end is held by %s"
	                                         : "is empty, and its write end is held by %s");
}

static bool is_self_pipe(struct analysis *analysis, const struct process *process,
                         const struct awaited *awaited)
{
	struct table *pipes = &analysis_consult(analysis, process)->descriptors_by_inode;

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

	/* Shell scripts read from a pipe that is open for both reading and writing as a way to sleep. */
	if (awaited->descriptor.reads && awaited->descriptor.writes)
		return false;
	/* Older evidence took a poll's direction from its events, which can be wrong. */
	if (awaited->for_writing != awaited->descriptor.writes)
		return false;
	if (is_self_pipe(analysis, process, awaited)) {
		if (!analysis_has_signals(analysis, process))
			return false;
		if (signals_caught_asynchronously(&process->signals))
			return signals_catch(&process->signals, SIGCHLD) &&
			       child_wait_by_signal(analysis, node);
	}
	analysis_edge(analysis, node,
	              analysis_node(analysis,
	                            (uint64_t[3]){awaited->descriptor.inode, awaited->for_writing,
	                                          awaited->for_hangup},
	                            &(struct node){.type = NODE_PIPE, .awaited = awaited}, expand_pipe),
	              awaited->for_hangup    ? "waits for the other end of %s to be closed"
	              : awaited->for_writing ? "waits to write to %s"
	                                     : "waits to read from %s");
	return true;
}
