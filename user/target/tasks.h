/* The list of threads that one pass over the host, or a core file, has found, including kernel threads. */
#pragma once

#include <linux/types.h>

#include "base/arena.h"
#include "task_record.h"

/* A pass takes about 750 bytes a thread. */
enum {
	MOST_THREADS = 500000
};

/* A process of which some or all threads could not be read. */
struct unreadable {
	int pid;
	int error;
};

struct task_list {
	struct task_record *records; /* from malloc(); kept between passes */
	size_t count;
	size_t capacity;
	const struct timer_record *timers; /* until the next pass */
	size_t timer_count;
	nsec_t taken_at; /* 0 for now */
	bool has_ages;
	nsec_t arrival_offset; /* add this to a record's last_arrival to get monotonic time */
	struct arena arena;
	VEC(struct unreadable) unreadable;
};

/* Makes room for `more` records. Fails with -E2BIG past MOST_THREADS. */
int task_list_reserve(struct task_list *list, size_t more);

void task_list_free(struct task_list *list);
