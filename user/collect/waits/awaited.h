/* What the waits on descriptors share: each lists its descriptors, and this says what they are. The listing
 * and the describing run as one piece of guarded work, so their callbacks may block. */
#pragma once

#include "collect/waits/wait_reader.h"

struct awaited_list {
	int tid;
	struct wait wait;
	struct syscall call;
	int (*list)(struct arena *arena, struct awaited_list *list);
	/* May be NULL. Adds to the description of a descriptor, given the text of its fdinfo. */
	int (*add_details)(const struct awaited_list *list, const char *info, struct awaited *awaited);

	VEC(struct awaited) awaited;
	unsigned events[MOST_POLLED + 1]; /* that each is polled for */
	uint64_t inodes[MOST_POLLED + 1]; /* that an epoll set has for each */
};

/* For the `list` callback. The events are poll()'s. */
void awaited_add(struct arena *arena, struct awaited_list *list, int fd, unsigned events);
/* The caller sets only the callbacks. A thread with more than MOST_POLLED descriptors gets none. */
int awaited_read(struct process_reader *reader, struct thread *thread, struct awaited_list list);
