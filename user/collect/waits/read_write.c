/* Waits on one descriptor: to read, to write, to accept a connection or to make one. */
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

static void decode_accept(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_ACCEPT;
	wait->fd = (int)call->arguments[0];
}

static void decode_connect(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_CONNECT;
	wait->fd = (int)call->arguments[0];
}

static int list_descriptor(struct arena *arena, struct awaited_list *list)
{
	bool sends = list->wait.kind == WAIT_WRITE || list->wait.kind == WAIT_CONNECT;

	awaited_add(arena, list, list->wait.fd, sends ? POLLOUT : POLLIN);
	return 0;
}

static int read_descriptor(struct process_reader *reader, struct thread *thread)
{
	return awaited_read(reader, thread, (struct awaited_list){.list = list_descriptor});
}

const struct wait_reader read_reader = {
	DECODERS({SYSCALL_read, decode_read}, {SYSCALL_readv, decode_read}, {SYSCALL_preadv2, decode_read},
                 {SYSCALL_recvfrom, decode_read}, {SYSCALL_recvmsg, decode_read},
                 {SYSCALL_recvmmsg, decode_read}),
	read_descriptor};

const struct wait_reader write_reader = {
	DECODERS({SYSCALL_write, decode_write}, {SYSCALL_writev, decode_write},
                 {SYSCALL_pwritev2, decode_write}, {SYSCALL_vmsplice, decode_write},
                 {SYSCALL_sendto, decode_write}, {SYSCALL_sendmsg, decode_write},
                 {SYSCALL_sendmmsg, decode_write}),
	read_descriptor};

const struct wait_reader accept_reader = {
	DECODERS({SYSCALL_accept, decode_accept}, {SYSCALL_accept4, decode_accept}), read_descriptor};

const struct wait_reader connect_reader = {DECODERS({SYSCALL_connect, decode_connect}), read_descriptor};
