/* A thread that reads, writes or polls can move if any of its descriptors can become ready. */
#include "analyze/waits/waits.h"

static bool follow(struct analysis *analysis, struct node *node, const struct awaited *awaited)
{
	switch (awaited->descriptor.kind) {
	case DESCRIPTOR_PIPE:
		return pipe_wait(analysis, node, awaited);
	case DESCRIPTOR_UNIX_SOCKET:
	case DESCRIPTOR_TCP_SOCKET:
		return socket_wait(analysis, node, awaited);
	case DESCRIPTOR_OTHER:
	case DESCRIPTOR_FIFO:
	case DESCRIPTOR_FILE:
	case DESCRIPTOR_EVENT:
	case DESCRIPTOR_SOCKET:
	case DESCRIPTOR_TERMINAL:
	case DESCRIPTOR_KINDS:
		break;
	}
	return false;
}

void descriptor_wait(struct analysis *analysis, struct node *node)
{
	const struct thread *thread = node->thread;
	bool is_few = thread->wait.kind != WAIT_EVENTS;

	if (is_few && !analysis_has_awaited(analysis, node->process, thread))
		return;
	is_few = is_few && thread->awaited.count && thread->awaited.count <= MOST_POLLED;
	if (is_few && client_wait(analysis, node))
		return;
	if (!is_few)
		node_can_move(node, MOVE_FILE_NOT_FOLLOWED);
	vec_foreach(awaited, &thread->awaited)
		if (is_few && !awaited->is_ready && !follow(analysis, node, awaited))
			node_can_move(node, MOVE_FILE_NOT_FOLLOWED);
	/* An event loop in a job's command may well be waiting for a child, among other things. */
	if (node->rule.can_move && wait_has(&thread->wait, POLLS) &&
	    analysis_consult(analysis, node->process)->in_job) {
		node->rule.is_loose = true;
		if (node->role != ROLE_AWAITS_SIGCHLD)
			child_wait_by_signal(analysis, node);
	}
}
