/* The far end of a TCP socket is the one with the same two addresses and ports, swapped. */
#include "collect/socket/peer.h"

struct search {
	struct peer_query *query;
	const struct tcp_row *near;
	struct network *near_network;
	const struct tcp_row *far;
	const struct tcp_row *listener;
	struct network *far_network;
};

static int has_near_end(struct networks *networks, struct network *network, void *data)
{
	struct search *search = data;
	int r = network_read(networks, network, PART_TCP);

	if (r < 0)
		return r;
	search->near = row_index_find(&network->tcp.by_inode, &search->query->inode);
	search->near_network = network;
	return search->near != NULL;
}

static int owns_address(struct networks *networks, struct network *network, const struct tcp_end *end)
{
	return network_read(networks, network, PART_ADDRESSES)
	               ?: table_get(&network->addresses, &end->address, sizeof(end->address)) != NULL;
}

/* While a listener's backlog is full, it keeps nothing of a new connection, and the client tries again. */
static bool may_be_turned_away(const struct tcp_row *near)
{
	return near->state == SOCKET_CONNECTING || (near->retransmissions && !near->received);
}

/* Containers can use the same addresses as each other, or as another host. So an address only says whose
 * table is worth reading. */
static int has_far_end(struct networks *networks, struct network *network, void *data)
{
	struct search *search = data;
	const struct tcp_ends swapped = {search->near->ends.far, search->near->ends.near};
	bool is_near = network == search->near_network;
	int r;

	search->far = is_near ? row_index_find(&network->tcp.by_ends, &swapped) : NULL;
	if (!search->far) {
		r = tcp_end_is_loopback(&swapped.near) ? is_near
		                                       : owns_address(networks, network, &swapped.near);
		r = r > 0 ? network_read(networks, network, PART_TCP) ?: 1 : r;
		if (r <= 0)
			return r;
		search->far = row_index_find(&network->tcp.by_ends, &swapped);
	}
	if (search->far ? search->far->is_unaccepted : may_be_turned_away(search->near))
		search->listener = tcp_table_listener(&network->tcp, swapped.near);
	search->far_network = network;
	return search->far || search->listener || is_near;
}

static nsec_t time_of(const struct search *search, const struct network *network, uint32_t ms_ago)
{
	return MAX(MIN(network->tcp.read_at - ms_ago * MSEC, search->query->snapshot->origin.now), 1);
}

static void fill_near_end(const struct search *search, struct peer *peer)
{
	const struct tcp_row *near = search->near;
	bool listens = near->state == SOCKET_LISTENING;

	peer->state = near->state;
	peer->address = tcp_end_text(search->query->arena, listens ? &near->ends.near : &near->ends.far);
	peer->local_port = (int)near->ends.near.port;
	peer->is_server = !listens && tcp_table_listener(&search->near_network->tcp, near->ends.near);
	peer->traffic = (struct traffic){.unread = near->unread,
	                                 .unsent = near->unsent,
	                                 .sent = near->sent,
	                                 .received = near->received,
	                                 .retransmissions = near->retransmissions};
	if (listens || near->state == SOCKET_CONNECTING)
		return;
	peer->traffic.last_received = time_of(search, search->near_network, near->received_ms_ago);
	peer->traffic.last_sent = time_of(search, search->near_network, near->sent_ms_ago);
}

static void fill_far_end(const struct search *search, struct peer *peer)
{
	const struct tcp_row *far = search->far, *listener = search->listener;

	peer->is_local = true;
	peer->is_in_other_network = search->far_network->tid;
	peer->port = (int)search->near->ends.far.port;
	peer->unaccepted = listener || (far && far->is_unaccepted);
	peer->inode = listener ? listener->inode : far ? far->inode : 0;
	peer->listener_is_guessed = listener && listener->has_rival;
	peer->traffic.far_end_never_read = peer->unaccepted;
	if (!far)
		return;
	if (!far->inode && !far->is_unaccepted)
		peer->state = SOCKET_HUNG_UP;
	peer->traffic.untaken = far->unread;
	peer->traffic.incoming = far->unsent;
	peer->traffic.far_end_never_read |= far->unread && far->received <= far->unread;
	/* Data that the far end has no room for is sent again and again, which is no progress. */
	if (far->received)
		peer->traffic.last_sent = time_of(search, search->far_network, far->received_ms_ago);
}

int tcp_peer_find(struct peer_query *query)
{
	struct search search = {.query = query};
	int r = networks_search(query->networks, query->snapshot, query->home, has_near_end, &search);

	/* No table lists a socket that was reset, or has never been connected. */
	if (r <= 0)
		return r;
	fill_near_end(&search, &query->peer);
	if (search.near->state == SOCKET_LISTENING)
		return 0;
	r = networks_search(query->networks, query->snapshot, search.near_network, has_far_end, &search);
	if (r > 0)
		fill_far_end(&search, &query->peer);
	return MIN(r, 0);
}
