/* Waits to open a file, such as a FIFO that has no other end yet. */
#include <fcntl.h>

#include "base/text.h"
#include "collect/waits/wait_reader.h"

static void decode_open(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_OPEN;
	wait->path = call->arguments[call->id == SYSCALL_openat];
}

/* Some kernels, such as Debian's 5.10, give 0 for every `wchan`. Then root can still read the stack. */
static bool sleeps_in_fifo_open(struct target *target, struct arena *arena)
{
	char *place;

	if (target_read_file(target, "wchan", arena, &place, NULL) < 0)
		return false;
	if (text_is(place, "0"))
		return target_read_file(target, "stack", arena, &place, NULL) == 0 &&
		       strstr(place, "] fifo_open");
	return text_after(place, "wait_for_partner") || text_after(place, "fifo_open") ||
	       text_after(place, "pipe_wait");
}

/* To look up the path could block on the very mount that the thread waits for, so this goes by where in the
 * kernel the thread sleeps. */
static void note_fifo(struct process_reader *reader, struct thread *thread, struct awaited *awaited)
{
	struct target target = {reader->target.backend, reader->target.pid, .tid = thread->tid};
	struct syscall call = arch_syscall_of(target.backend->arch, thread->record);

	if (thread->wait.sleep != SLEEP_INTERRUPTIBLE || !sleeps_in_fifo_open(&target, &reader->arena))
		return;
	awaited->descriptor.kind = DESCRIPTOR_FIFO;
	awaited->for_writing = (call.arguments[call.id == SYSCALL_openat ? 2 : 1] & O_ACCMODE) == O_WRONLY;
}

static int read_path(struct process_reader *reader, struct thread *thread)
{
	char path[256] = "";
	/* The next page may not be mapped. */
	size_t size = MIN(sizeof(path), CACHE_PAGE - thread->wait.path % CACHE_PAGE);
	int r = target_read(&reader->target, thread->wait.path, path, size);

	if (r == 0 && *path && memchr(path, 0, size))
		note_fifo(reader, thread,
		          vec_push(&thread->arena, &thread->awaited,
		                   (struct awaited){.descriptor.path = arena_strdup(&thread->arena, path)}));
	return r == -EFAULT ? -ESRCH : r;
}

const struct wait_reader open_reader = {DECODERS({SYSCALL_open, decode_open}, {SYSCALL_openat, decode_open}),
                                        read_path};
