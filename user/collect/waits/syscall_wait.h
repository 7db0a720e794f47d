#pragma once

#include "model/wait.h"
#include "target/tasks.h"

enum {
	MOST_POLLED = 8
};

/* What a thread waits for, as far as its call's number and arguments say. */
struct wait syscall_wait_decode(const struct task_record *record);
