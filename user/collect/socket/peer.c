/* Where a socket is connected to, and whether anybody has accepted the connection, from the kernel's socket
 * diagnostics. A socket that is not found counts as able to move. */
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "collect/fact_reader.h"

enum {
	REPLY_BUFFER = 32768
};

struct query {
	struct arena *arena;
	struct peer *peer;
	uint32_t inode;
	uint32_t peer_inode;
	int foreign_tid; /* if not 0, query the network namespace of this thread */
	struct inet_diag_sockid ends;
};

typedef void (*reply_handler)(struct query *query, const struct nlmsghdr *reply);

static int open_here(void)
{
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	return fd < 0 ? -errno : fd;
}

/* Opens a socket in the thread's network namespace. A netlink socket stays in the namespace where it was
 * made. This runs on the main thread. */
static int open_beside(struct arena *arena, int tid)
{
	cleanup(closep) int ours = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	cleanup(closep) int theirs = open(arena_printf(arena, "/proc/%d/ns/net", tid), O_RDONLY | O_CLOEXEC);
	struct stat here, there;
	int fd;

	if (ours >= 0 && theirs < 0 && errno == ENOENT)
		return -ESRCH;
	if (ours < 0 || theirs < 0 || fstat(ours, &here) < 0 || fstat(theirs, &there) < 0)
		return -errno;
	if (here.st_ino == there.st_ino)
		return open_here();
	/* The first setns() checks that we will be able to return to our own namespace. */
	if (setns(ours, CLONE_NEWNET) < 0 || setns(theirs, CLONE_NEWNET) < 0)
		return -errno;
	fd = open_here();
	setns(ours, CLONE_NEWNET);
	return fd;
}

static int ask(const void *request, size_t size, bool all, reply_handler handle, struct query *query)
{
	cleanup(closep) int fd =
		query->foreign_tid ? open_beside(query->arena, query->foreign_tid) : open_here();
	cleanup(freep) struct nlmsghdr *buffer = must(malloc(REPLY_BUFFER));

	*buffer = (struct nlmsghdr){NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
	                            NLM_F_REQUEST | (all ? NLM_F_DUMP : 0), 0, 0};
	memcpy(NLMSG_DATA(buffer), request, size);
	if (fd < 0)
		return fd;
	if (send(fd, buffer, buffer->nlmsg_len, 0) < 0)
		return -errno;
	do {
		ssize_t left = recv(fd, buffer, REPLY_BUFFER, 0);

		if (left < 0)
			return -errno;
		for (struct nlmsghdr *reply = buffer; NLMSG_OK(reply, left);
		     reply = NLMSG_NEXT(reply, left)) {
			if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR)
				return MIN(*(const int *)NLMSG_DATA(reply), 0);
			handle(query, reply);
		}
	} while (all);
	return 0;
}

static const struct rtattr *unix_attribute(const struct nlmsghdr *reply, int type)
{
	const struct rtattr *attribute = (const void *)((const struct unix_diag_msg *)NLMSG_DATA(reply) + 1);
	int left = (int)(reply->nlmsg_len - NLMSG_LENGTH(sizeof(struct unix_diag_msg)));

	for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
		if (attribute->rta_type == type)
			return attribute;
	return NULL;
}

static void note_peer_inode(struct query *query, const struct nlmsghdr *reply)
{
	const struct rtattr *peer = unix_attribute(reply, UNIX_DIAG_PEER);

	query->peer->unaccepted = peer && !*(const uint32_t *)RTA_DATA(peer);
	query->peer_inode = peer ? *(const uint32_t *)RTA_DATA(peer) : 0;
}

/* An accepted socket has its listener's name. systemd writes an abstract name with an @. */
static void note_name(struct query *query, const struct nlmsghdr *reply)
{
	const struct rtattr *name = unix_attribute(reply, UNIX_DIAG_NAME);
	const char *bytes = name && RTA_PAYLOAD(name) ? RTA_DATA(name) : NULL;

	if (bytes && *bytes)
		query->peer->path = arena_strndup(query->arena, bytes, RTA_PAYLOAD(name));
	else if (bytes)
		query->peer->path =
			arena_printf(query->arena, "@%.*s", (int)RTA_PAYLOAD(name) - 1, bytes + 1);
}

static void note_listener(struct query *query, const struct nlmsghdr *reply)
{
	const struct rtattr *queue = unix_attribute(reply, UNIX_DIAG_ICONS);

	for (size_t i = 0; queue && i < RTA_PAYLOAD(queue) / sizeof(uint32_t); i++)
		if (((const uint32_t *)RTA_DATA(queue))[i] == query->inode)
			note_name(query, reply);
}

static int read_unix_peer(struct query *query)
{
	struct unix_diag_req request = {.sdiag_family = AF_UNIX,
	                                .udiag_ino = query->inode,
	                                .udiag_show = UDIAG_SHOW_PEER,
	                                .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
	int r = ask(&request, sizeof(request), false, note_peer_inode, query);

	if (r < 0 || (!query->peer_inode && !query->peer->unaccepted))
		return r;
	/* Both ends of a connection are in the client's namespace, and systemd's listeners in ours. */
	if (query->peer->unaccepted)
		query->foreign_tid = 0;
	request.udiag_ino = query->peer_inode;
	request.udiag_states = 1 << TCP_LISTEN;
	request.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_ICONS;
	return ask(&request, sizeof(request), query->peer->unaccepted,
	           query->peer->unaccepted ? note_listener : note_name, query);
}

static void note_ends(struct query *query, const struct nlmsghdr *reply)
{
	const struct inet_diag_msg *found = NLMSG_DATA(reply);

	if (found->idiag_inode == query->inode)
		query->ends = found->id;
}

/* The far end is on this host if a socket here has the same two ports, swapped. */
static void note_far_end(struct query *query, const struct nlmsghdr *reply)
{
	const struct inet_diag_msg *found = NLMSG_DATA(reply);

	if (found->id.idiag_sport != query->ends.idiag_dport ||
	    found->id.idiag_dport != query->ends.idiag_sport)
		return;
	query->peer->port = ntohs(found->id.idiag_sport);
	query->peer->local_port = ntohs(found->id.idiag_dport);
	query->peer->unaccepted = !found->idiag_inode;
}

static int list_tcp(struct query *query, reply_handler handle)
{
	struct inet_diag_req_v2 request = {AF_INET, IPPROTO_TCP, .id.idiag_sport = query->ends.idiag_dport,
	                                   .idiag_states = 1 << TCP_ESTABLISHED | 1 << TCP_FIN_WAIT2 |
	                                                   1 << TCP_CLOSE_WAIT};
	int r = ask(&request, sizeof(request), true, handle, query);

	request.sdiag_family = AF_INET6;
	return r ?: ask(&request, sizeof(request), true, handle, query);
}

/* The kernel returns ENOENT both for a socket that it cannot find and when it lacks socket diagnostics. A
 * dump request distinguishes the two. */
static int explain_absence(struct query *query)
{
	struct unix_diag_req request = {.sdiag_family = AF_UNIX};
	int r;

	query->foreign_tid = 0;
	r = ask(&request, sizeof(request), true, note_listener, query);
	return r == -ENOENT ? -EPROTONOSUPPORT : r ?: -ESRCH;
}

static int read_peer(struct process_reader *reader, const struct need *need, void *holder)
{
	struct awaited *awaited = holder;
	struct query query = {&process_find_thread(reader->process, need->tid)->arena, &awaited->peer,
	                      .inode = awaited->descriptor.inode};
	int r;

	if (awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET) {
		/* Query the process's own network namespace, for units with PrivateNetwork=. But not in a
		 * container, where the same paths lead to another systemd. */
		query.foreign_tid = reader->process->namespace_depth ? 0 : reader->target.tid;
		r = read_unix_peer(&query);
		return r == -ENOENT ? explain_absence(&query) : r;
	}
	r = list_tcp(&query, note_ends);
	if (r == 0 && query.ends.idiag_dport)
		r = list_tcp(&query, note_far_end);
	return r == -ENOENT ? -EPROTONOSUPPORT : r;
}

const struct fact_reader peer_fact_reader = {.read = read_peer};
const struct fact_reader traffic_fact_reader = {.read = read_peer};
