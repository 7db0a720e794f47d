/* Waits to move data from one descriptor to another. */
#include <poll.h>

#include "base/file.h"
#include "collect/waits/awaited.h"

enum {
	LARGEST_STACK = 16384
};

static void decode_splice(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_SPLICE;
	wait->two_fds.from = (int)call->arguments[0];
	wait->two_fds.to = (int)call->arguments[call->id == SYSCALL_tee ? 1 : 2];
}

static void decode_sendfile(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_SPLICE;
	wait->two_fds.from = (int)call->arguments[1];
	wait->two_fds.to = (int)call->arguments[0];
}

/* Only the kernel's stack says which of its two ends a splice is waiting for. If the stack cannot be read,
 * both ends count as awaited. */
static int list_ends(struct arena *arena, struct awaited_list *list)
{
	cleanup(arena_free) struct arena scratch = {};
	char *stack = "";

	awaited_add(arena, list, list->wait.two_fds.from, POLLIN);
	awaited_add(arena, list, list->wait.two_fds.to, POLLOUT);
	if (list->awaited.count != 2)
		return 0;
	file_read(&scratch, arena_printf(&scratch, "/proc/%d/stack", list->tid), LARGEST_STACK, &stack, NULL);
	list->awaited.items[0].is_ready = strstr(stack, "pipe_wait_writable") || strstr(stack, "opipe_prep");
	list->awaited.items[1].is_ready = strstr(stack, "pipe_wait_readable") ||
	                                  strstr(stack, "ipipe_prep") ||
	                                  strstr(stack, "splice_from_pipe_next");
	return 0;
}

static int read_ends(struct process_reader *reader, struct thread *thread)
{
	return awaited_read(reader, thread, (struct awaited_list){.list = list_ends});
}

const struct wait_reader splice_reader = {DECODERS({SYSCALL_splice, decode_splice},
                                                   {SYSCALL_tee, decode_splice},
                                                   {SYSCALL_sendfile, decode_sendfile}),
                                          read_ends};
