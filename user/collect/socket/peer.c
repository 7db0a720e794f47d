#include "collect/socket/peer.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/text.h"
#include "collect/fact_reader.h"
#include "model/connection.h"

static bool has_same_queues(const struct peer *a, const struct peer *b)
{
	const struct traffic *x = &a->traffic, *y = &b->traffic;

	return a->state == b->state && a->inode == b->inode && x->unread == y->unread &&
	       x->unsent == y->unsent && x->untaken == y->untaken && x->received == y->received &&
	       x->sent == y->sent;
}

/* The queues are read at scan after scan, and that must not make the thread's arena grow. */
static const char *keep(struct arena *arena, const char *old, const char *new)
{
	return old && (!new || text_is(old, new)) ? old : arena_strdup(arena, new);
}

static int read_as_thread(struct process_reader *reader, int tid, struct arena *arena,
                          struct awaited *awaited, const char *receiver)
{
	cleanup(arena_free) struct arena scratch = {};
	struct peer *old = &awaited->peer;
	struct peer_query query = {&reader->collector->networks,
	                           reader->collector->snapshot,
	                           .pid = reader->process->pid,
	                           .tid = tid,
	                           .inode = awaited->descriptor.inode,
	                           .destination = receiver ?: old->path,
	                           .sends_to_it = receiver,
	                           .arena = &scratch};
	struct peer *new = &query.peer;
	int r;

	if (!awaited_has_peer(awaited))
		return 0;
	r = networks_find_of_thread(query.networks, tid, &query.home);
	if (r == 0 && awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET)
		r = unix_peer_find(&query);
	else if (r == 0)
		r = inet_peer_find(&query, awaited_is_udp(awaited) ? PART_UDP : PART_TCP);
	if (r < 0)
		return r;
	new->fact = old->fact;
	new->path = keep(arena, old->path, new->path);
	new->address = keep(arena, old->address, new->address);
	new->traffic.fact.state = FACT_KNOWN;
	new->traffic.unchanged_since = old->traffic.unchanged_since &&has_same_queues(old, new)
	                                       ? old->traffic.unchanged_since
	                                       : query.snapshot->origin.now;
	*old = *new;
	return 0;
}

int peer_read(struct process_reader *reader, struct arena *arena, struct awaited *awaited)
{
	return read_as_thread(reader, reader->target.tid, arena, awaited, NULL);
}

static int read_address(struct process_reader *reader, struct arena *arena, uint64_t at, uint32_t size,
                        const char **ret)
{
	const size_t header = offsetof(struct sockaddr_un, sun_path);
	struct sockaddr_un address = {};
	int r;

	size = MIN(size, sizeof(address));
	r = at && size > header ? target_read(&reader->target, at, &address, size) : 0;
	if (r == 0 && address.sun_family == AF_UNIX)
		*ret = unix_name(arena, address.sun_path, size - header);
	return r;
}

/* Only the call's arguments say where a datagram is going, as for the journal and sd_notify(). */
static int read_receiver(struct process_reader *reader, const struct syscall *call, const char **ret)
{
	struct msghdr message;

	if (call->id == SYSCALL_sendto)
		return read_address(reader, &reader->arena, call->arguments[4], call->arguments[5], ret);
	if (call->id != SYSCALL_sendmsg || reader->process->is_32_bit)
		return 0;
	return target_read(&reader->target, call->arguments[1], &message, sizeof(message))
	               ?: read_address(reader, &reader->arena, (uintptr_t)message.msg_name,
	                               message.msg_namelen, ret);
}

static int read_peer(struct process_reader *reader, const struct need *need, void *holder)
{
	struct thread *thread = process_find_thread(reader->process, need->tid);
	struct awaited *awaited = holder;
	const char *receiver = NULL;
	int r = 0;

	if (awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET && thread->record) {
		struct syscall call = arch_syscall_of(reader->target.backend->arch, thread->record);

		/* Until connect() returns, the socket does not know its destination either. */
		if (thread->wait.kind == WAIT_CONNECT && !awaited->peer.path)
			r = read_address(reader, &thread->arena, call.arguments[1], call.arguments[2],
			                 &awaited->peer.path);
		else if (thread->wait.kind == WAIT_WRITE)
			r = read_receiver(reader, &call, &receiver);
	}
	if (r < 0)
		return r == -EFAULT ? -ESRCH : r;
	return read_as_thread(reader, process_reader_tid(reader, thread),
	                      process_reader_arena(reader, thread), awaited, receiver);
}

const struct fact_reader peer_fact_reader = {.read = read_peer};
const struct fact_reader traffic_fact_reader = {.read = read_peer};
