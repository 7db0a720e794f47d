/* How a task ended, for programs on sched_process_exit. */
#pragma once

struct task_struct___exiting {
	int exit_code;
} __attribute__((preserve_access_index));
