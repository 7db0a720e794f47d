/* How a task ended, for programs on sched_process_exit. */
#pragma once

struct task_struct___exiting {
	int exit_code;
} __attribute__((preserve_access_index));

struct signal_struct___exiting {
	struct {
		int counter;
	} live; /* how many threads have yet to exit */
	int group_exit_code;
} __attribute__((preserve_access_index));
