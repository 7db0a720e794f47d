/* The kernel names the far end of a unix socket. Until that has been accepted, the listener is sought. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/guard.h"
#include "base/text.h"
#include "collect/socket/peer.h"

struct socket_file {
	int tid;
	char path[sizeof(struct sockaddr_un)];
	struct stat status;
};

struct search {
	struct peer_query *query;
	const struct unix_row *(*pick)(const struct search *search, const struct unix_table *table);
	struct socket_file file;
	const struct unix_row *found;
	const struct network *network;
};

static const struct unix_row *pick_near_end(const struct search *search, const struct unix_table *table)
{
	return unix_table_find(table, search->query->inode);
}

static const struct unix_row *pick_far_end(const struct search *search, const struct unix_table *table)
{
	return unix_table_find(table, search->query->peer.inode);
}

static const struct unix_row *pick_by_backlog(const struct search *search, const struct unix_table *table)
{
	return unix_table_listener_for(table, search->query->inode);
}

static const struct unix_row *pick_by_file(const struct search *search, const struct unix_table *table)
{
	return unix_table_bound_to(table, search->file.status.st_dev, search->file.status.st_ino);
}

static int has_socket(struct networks *networks, struct network *network, void *data)
{
	struct search *search = data;
	int r = network_read(networks, network, PART_UNIX);

	search->found = r < 0 ? NULL : search->pick(search, &network->unix_sockets);
	search->network = network;
	return r ?: search->found != NULL;
}

/* Returns 1 and sets `found` and `network`, or else 0 or a negative errno. */
static int seek(struct search *search, __typeof__(search->pick) pick)
{
	const struct peer_query *query = search->query;

	search->pick = pick;
	return networks_search(query->networks, query->snapshot, query->home, has_socket, search);
}

/* Follows the path as the thread does, from its own root or working directory. */
static int identify_file(struct arena *arena, void *arguments)
{
	struct socket_file *file = arguments;
	bool is_absolute = *file->path == '/';
	struct open_how how = {O_PATH | O_CLOEXEC,
	                       .resolve = RESOLVE_NO_MAGICLINKS | (is_absolute ? RESOLVE_IN_ROOT : 0)};
	cleanup(closep) int start =
		open(arena_printf(arena, "/proc/%d/%s", file->tid, is_absolute ? "root" : "cwd"),
	             O_PATH | O_CLOEXEC);
	cleanup(closep) int fd =
		start < 0 ? -1 : (int)syscall(SYS_openat2, start, file->path, &how, sizeof(how));

	return fd < 0 || fstat(fd, &file->status) < 0 ? -errno : 0;
}

/* A container may see the listener's file under another path. The name has to do for an abstract socket,
 * before Linux 5.6, and where stat() gives another device than the kernel's own, as on btrfs. */
static int seek_destination(struct search *search)
{
	cleanup(arena_free) struct arena scratch = {};
	const struct peer_query *query = search->query;
	int r = 0;

	search->file.tid = query->tid;
	snprintf(search->file.path, sizeof(search->file.path), "%s", query->destination);
	if (*query->destination != '@' &&
	    guard_run(query->pid, identify_file, &search->file, sizeof(search->file), &scratch) == 0)
		r = seek(search, pick_by_file);
	if (r != 0)
		return r;
	search->network = query->home;
	search->found = (query->sends_to_it ? unix_table_receiver_named : unix_table_listener_named)(
		&query->home->unix_sockets, query->destination);
	search->query->peer.listener_is_guessed = search->found && *query->destination != '@';
	return search->found != NULL;
}

static int find_listener(struct search *search, const struct unix_row *near)
{
	struct peer *peer = &search->query->peer;
	int r = near->state == SOCKET_UNKNOWN ? seek_destination(search) : seek(search, pick_by_backlog);

	if (near->state == SOCKET_UNKNOWN) {
		peer->state = SOCKET_CONNECTING;
		peer->path = search->query->destination;
	}
	peer->unaccepted = peer->traffic.far_end_never_read = true;
	peer->traffic.untaken = near->charged;
	if (r <= 0)
		return r;
	peer->inode = search->found->inode;
	peer->path = peer->path ?: search->found->name;
	peer->is_in_other_network = search->network->tid;
	return 0;
}

/* A sender may also be held up by what it has sent to other sockets, so the receiver is a guess. */
static int find_receiver(struct search *search, const struct unix_row *near)
{
	struct peer *peer = &search->query->peer;
	int r = seek_destination(search);

	peer->state = SOCKET_UNCONNECTED;
	peer->path = search->query->destination;
	if (r <= 0)
		return r;
	peer->state = SOCKET_CONNECTED;
	peer->inode = search->found->inode;
	peer->listener_is_guessed = true;
	peer->is_in_other_network = search->network->tid;
	peer->traffic.untaken = search->found->unread ?: near->charged;
	return 0;
}

/* A client can have a name too: sd-bus gives its sockets abstract ones. */
static bool is_server(const struct unix_table *table, const struct unix_row *near, const struct unix_row *far)
{
	return near->name && !near->is_datagram &&
	       (!far || !far->name || unix_table_listener_named(table, near->name) ||
	        (*near->name != '@' && *far->name == '@'));
}

static int find_far_end(struct search *search, const struct unix_row *near)
{
	const struct unix_table *table = &search->network->unix_sockets;
	const struct unix_row *far = unix_table_find(table, near->far_inode);
	struct peer *peer = &search->query->peer;
	int r = 0;

	peer->inode = near->far_inode;
	if (!far && near->far_inode && near->is_datagram) {
		r = seek(search, pick_far_end);
		far = r > 0 ? search->found : NULL;
	}
	peer->is_server = is_server(table, near, far);
	peer->path = peer->is_server || !far ? near->name : far->name;
	/* Of datagrams, the table gives only the size of the first. */
	peer->traffic.untaken = far && (far->unread || !near->is_datagram) ? far->unread : near->charged;
	return MIN(r, 0);
}

int unix_peer_find(struct peer_query *query)
{
	struct search search = {.query = query};
	struct peer *peer = &query->peer;
	int r = seek(&search, pick_near_end);
	const struct unix_row *near = search.found;

	if (r <= 0)
		return r ?: -ESRCH;
	*peer = (struct peer){.state = near->state,
	                      .is_local = true,
	                      .is_datagram = near->is_datagram,
	                      .is_in_other_network = search.network->tid,
	                      .traffic.unread = near->unread};
	if (near->is_datagram && query->sends_to_it)
		r = find_receiver(&search, near);
	else if (near->state == SOCKET_CONNECTED ? !near->far_inode
	                                         : near->state == SOCKET_UNKNOWN && query->destination)
		r = find_listener(&search, near);
	else
		r = find_far_end(&search, near);
	peer->path = arena_strdup(query->arena, peer->path);
	return r;
}
