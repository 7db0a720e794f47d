/* Why a node of the wait graph counts as able to move, whatever its edges lead to. */
#pragma once

#include "model/process.h"

enum move_reason {
	MOVE_NO_REASON, /* its edges decide */
	/* Of a thread, and of a process that has such a thread. */
	MOVE_RUNNING,
	MOVE_STOPPED,
	MOVE_EXITED,
	MOVE_DEADLINE,
	MOVE_IN_KERNEL,
	MOVE_NOT_DECODED,
	MOVE_IDLE,
	MOVE_WOKE,
	MOVE_TOO_YOUNG,
	MOVE_FILE_NOT_FOLLOWED,
	/* Of any node. */
	MOVE_TIMER_HANDLER,
	MOVE_CHILD_DUE,
	MOVE_UNSEEN_HOLDER,
	MOVE_NO_WAKER_FOUND,
	MOVE_GRAPH_LIMIT,
	MOVE_REASONS
};

/* Each phrase is printed after the node's name: "is stopped". */
extern const char *const move_reason_phrases[MOVE_REASONS];

/* For a thread whose wait is not followed. */
enum move_reason move_reason_of_thread(const struct thread *thread);
