/* Waits to read from one descriptor, or to write to one. */
#include <poll.h>

#include "collect/waits/awaited.h"

static void decode_read(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_READ;
	wait->fd = (int)call->arguments[0];
}

static void decode_write(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_WRITE;
	wait->fd = (int)call->arguments[0];
}

static int list_descriptor(struct arena *arena, struct awaited_list *list)
{
	awaited_add(arena, list, list->wait.fd, list->wait.kind == WAIT_WRITE ? POLLOUT : POLLIN);
	return 0;
}

static int read_descriptor(struct process_reader *reader, struct thread *thread)
{
	return awaited_read(reader, thread, (struct awaited_list){.list = list_descriptor});
}

const struct wait_reader read_reader = {
	DECODERS({SYSCALL_read, decode_read}, {SYSCALL_readv, decode_read}, {SYSCALL_preadv2, decode_read},
                 {SYSCALL_recvfrom, decode_read}, {SYSCALL_recvmsg, decode_read}),
	read_descriptor};

const struct wait_reader write_reader = {
	DECODERS({SYSCALL_write, decode_write}, {SYSCALL_writev, decode_write},
                 {SYSCALL_pwritev2, decode_write}, {SYSCALL_vmsplice, decode_write}),
	read_descriptor};
