/* Waits to open a file, such as a FIFO that has no other end yet. */
#include "collect/waits/wait_reader.h"

static void decode_open(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_OPEN;
	wait->path = call->arguments[call->id == SYSCALL_openat];
}

static int read_path(struct process_reader *reader, struct thread *thread)
{
	char path[256] = "";
	/* The next page may not be mapped. */
	size_t size = MIN(sizeof(path), CACHE_PAGE - thread->wait.path % CACHE_PAGE);
	int r = target_read(&reader->target, thread->wait.path, path, size);

	if (r == 0 && *path && memchr(path, 0, size))
		vec_push(&thread->arena, &thread->awaited,
		         (struct awaited){.descriptor.path = arena_strdup(&thread->arena, path)});
	return r == -EFAULT ? -ESRCH : r;
}

const struct wait_reader open_reader = {DECODERS({SYSCALL_open, decode_open}, {SYSCALL_openat, decode_open}),
                                        read_path};
