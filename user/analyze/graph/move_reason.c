#include "analyze/graph/move_reason.h"

const char *const move_reason_phrases[MOVE_REASONS] = {
	[MOVE_NO_REASON] = "waits",
	[MOVE_RUNNING] = "is running",
	[MOVE_STOPPED] = "is stopped, traced or frozen",
	[MOVE_EXITED] = "has exited",
	[MOVE_DEADLINE] = "has a timeout",
	[MOVE_IN_KERNEL] = "sleeps in D state",
	[MOVE_NOT_DECODED] = "sleeps in a call that is not followed",
	[MOVE_IDLE] = "waits on what looks like a condition variable",
	[MOVE_WOKE] = "ran during the scan",
	[MOVE_TOO_YOUNG] = "has only just begun to wait",
	[MOVE_FILE_NOT_FOLLOWED] = "waits on a descriptor that is not followed",
	[MOVE_TIMER_HANDLER] = "can be freed by the handler of a timer that is running",
	[MOVE_CHILD_DUE] = "can be freed by the exit of a child that will soon wake",
	[MOVE_UNSEEN_HOLDER] = "may have a holder that cannot be seen",
	[MOVE_NO_WAKER_FOUND] = "waits for nothing that could be found",
	[MOVE_GRAPH_LIMIT] = "lies past the limit of the wait graph",
};

enum move_reason move_reason_of_thread(const struct thread *thread)
{
	if (thread->state == THREAD_DEAD)
		return MOVE_EXITED;
	if (thread->state == THREAD_STOPPED)
		return MOVE_STOPPED;
	if (thread->state == THREAD_RUNNING)
		return MOVE_RUNNING;
	if (thread->moved)
		return MOVE_WOKE;
	if (thread->wait.sleep == SLEEP_UNINTERRUPTIBLE)
		return MOVE_IN_KERNEL;
	if (wait_will_time_out(&thread->wait))
		return MOVE_DEADLINE;
	return thread->wait.kind == WAIT_IDLE ? MOVE_IDLE : MOVE_NOT_DECODED;
}
