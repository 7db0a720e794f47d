#include "collect/waits/awaited.h"

#include <poll.h>

#include "base/guard.h"
#include "collect/collect.h"
#include "target/live/descriptor_peek.h"

void awaited_add(struct arena *arena, struct awaited_list *list, int fd, unsigned events)
{
	if (fd < 0 || awaited_is_full(list))
		return;
	list->events[list->awaited.count] = events;
	vec_push(arena, &list->awaited, (struct awaited){.descriptor.fd = fd});
}

/* Whichever events a pipe's end is polled for, only the other end can cause them. So the direction comes from
 * the descriptor, not from the events. */
static void note_direction(struct awaited *awaited, unsigned events)
{
	bool wants_output = events & (POLLOUT | POLLWRNORM), wants_input = events & (POLLIN | POLLRDNORM);

	if (awaited->descriptor.kind != DESCRIPTOR_PIPE) {
		awaited->for_writing = wants_output || events & POLLWRBAND;
		return;
	}
	awaited->for_writing = awaited->descriptor.writes;
	awaited->for_hangup = awaited->for_writing ? !wants_output : !wants_input;
}

static int describe(struct arena *arena, struct awaited_list *list, size_t index)
{
	cleanup(arena_free) struct arena scratch = {};
	struct awaited *awaited = &list->awaited.items[index];
	struct descriptor *descriptor = &awaited->descriptor;
	const char *info = NULL;
	int r = descriptor_peek_info(&scratch, list->tid, descriptor->fd, &info);

	r = r ?: descriptor_peek(arena, list->tid, info, descriptor);
	if (r < 0)
		return r;
	/* An epoll set can list a file under a descriptor number that has since been closed and reused. */
	if (list->inodes[index] && descriptor->inode && list->inodes[index] != descriptor->inode)
		*descriptor = (struct descriptor){.fd = descriptor->fd};
	note_direction(awaited, list->events[index]);
	return list->add_details ? list->add_details(list, info, awaited) : 0;
}

static int list_and_describe(struct arena *arena, void *arguments)
{
	struct awaited_list *list = arguments;
	int r = list->list(arena, list);

	if ((awaited_is_full(list) && !list->lists_many) || r == -EFBIG) {
		list->awaited.count = 0;
		return 0;
	}
	for (size_t i = 0; r == 0 && i < list->awaited.count; i++) {
		r = describe(arena, list, i);
		/* A busy event loop closes some of its many descriptors while they are read. */
		if (list->awaited.count > MOST_POLLED && target_is_gone(r))
			r = 0;
	}
	/* Another thread can close a descriptor, or unmap an argument, under a blocked call. */
	return r == -EFAULT || r == -ENOENT ? -ESRCH : r;
}

int awaited_read(struct process_reader *reader, struct thread *thread, struct awaited_list list)
{
	int r;

	list.tid = process_reader_tid(reader, thread);
	list.wait = thread->wait;
	list.lists_many = reader->collector->snapshot->explains;
	if (thread->record)
		list.call = arch_syscall_of(reader->target.backend->arch, thread->record);
	r = guard_run(reader->target.pid, list_and_describe, &list, sizeof(list),
	              process_reader_arena(reader, thread));
	thread->awaited.items = list.awaited.items;
	thread->awaited.count = r == 0 ? list.awaited.count : 0;
	return r;
}
