#include "collect/socket/peer.h"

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
                          struct awaited *awaited)
{
	cleanup(arena_free) struct arena scratch = {};
	struct peer *old = &awaited->peer;
	struct peer_query query = {&reader->collector->networks,
	                           reader->collector->snapshot,
	                           .pid = reader->process->pid,
	                           .tid = tid,
	                           .inode = awaited->descriptor.inode,
	                           .destination = old->path,
	                           .arena = &scratch};
	struct peer *new = &query.peer;
	int r;

	if (!awaited_is_connection(awaited))
		return 0;
	r = networks_find_of_thread(query.networks, tid, &query.home);
	r = r
	            ?: awaited->descriptor.kind == DESCRIPTOR_TCP_SOCKET ? tcp_peer_find(&query)
	                                                                 : unix_peer_find(&query);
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
	return read_as_thread(reader, reader->target.tid, arena, awaited);
}

/* Until connect() returns, only the call's arguments say where a unix socket is going. */
static int read_destination(struct process_reader *reader, struct thread *thread, struct peer *peer)
{
	const size_t header = offsetof(struct sockaddr_un, sun_path);
	struct syscall call = arch_syscall_of(reader->target.backend->arch, thread->record);
	struct sockaddr_un address = {};
	size_t size = MIN((uint32_t)call.arguments[2], sizeof(address));
	int r = size > header ? target_read(&reader->target, call.arguments[1], &address, size) : 0;

	if (r == 0 && address.sun_family == AF_UNIX)
		peer->path = unix_name(&thread->arena, address.sun_path, size - header);
	return r == -EFAULT ? -ESRCH : r;
}

static int read_peer(struct process_reader *reader, const struct need *need, void *holder)
{
	struct thread *thread = process_find_thread(reader->process, need->tid);
	struct awaited *awaited = holder;
	int r = 0;

	if (thread->wait.kind == WAIT_CONNECT && awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET &&
	    !awaited->peer.path)
		r = read_destination(reader, thread, &awaited->peer);
	return r ?: read_as_thread(reader, thread->tid, &thread->arena, awaited);
}

const struct fact_reader peer_fact_reader = {.read = read_peer};
const struct fact_reader traffic_fact_reader = {.read = read_peer};
