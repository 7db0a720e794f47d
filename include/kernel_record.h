/* What user space and bpf/kernel.bpf.c agree on. */
#pragma once

enum {
	MOST_KERNEL_FRAMES = 32,
	LARGEST_PEEK = 4096,
	WANTED_TASK_BITS = 1 << 18
};

/* An address whose name has been printed, and the task for which it was. */
struct named_address {
	unsigned long long address;
	unsigned long long task;
};

/* Which bit asks for this task's stack. Two tasks may share one, which only gives a stack too many. */
static inline unsigned wanted_task_bit(unsigned long long task)
{
	return (task >> 6 ^ task >> 24) & (WANTED_TASK_BITS - 1);
}
