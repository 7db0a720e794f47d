/* Reads the descriptors that a thread is blocked on. Each kind of wait supplies a callback that lists their
 * numbers, and this file finds out what each one is. Both steps run in one guard_run(), so the
 * callbacks may block. */
#pragma once

#include "collect/waits/wait_reader.h"

struct awaited_list {
	int tid;
	struct wait wait;
	struct syscall call;
	int (*list)(struct arena *arena, struct awaited_list *list);
	/* May be NULL. Adds to the description of a descriptor, given the text of its fdinfo. */
	int (*add_details)(const struct awaited_list *list, const char *info, struct awaited *awaited);

	bool lists_many; /* up to MOST_AWAITED descriptors, and not only up to MOST_POLLED */
	VEC(struct awaited) awaited;
	unsigned events[MOST_AWAITED]; /* the events that each descriptor is polled for */
	uint64_t inodes[MOST_AWAITED]; /* the inode that an epoll set records for each */
};

static inline bool awaited_is_full(const struct awaited_list *list)
{
	return list->awaited.count >= (list->lists_many ? MOST_AWAITED : MOST_POLLED + 1);
}

/* For the `list` callback. The events are poll()'s. */
void awaited_add(struct arena *arena, struct awaited_list *list, int fd, unsigned events);
/* The caller sets only the callbacks. See MOST_POLLED for a thread with many descriptors. */
int awaited_read(struct process_reader *reader, struct thread *thread, struct awaited_list list);
