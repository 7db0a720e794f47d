/* The far end of a TCP or UDP socket is the one with the same two addresses and ports, swapped. */
#include "collect/socket/peer.h"

struct search {
	struct peer_query *query;
	enum network_part part;
	const struct inet_row *near;
	struct network *near_network;
	const struct inet_row *far;
	const struct inet_row *listener;
	struct network *far_network;
};

static const struct inet_table *table_in(const struct search *search, const struct network *network)
{
	return search->part == PART_UDP ? &network->udp : &network->tcp;
}

static int has_near_end(struct networks *networks, struct network *network, void *data)
{
	struct search *search = data;
	int r = network_read(networks, network, search->part);

	if (r < 0)
		return r;
	search->near = row_index_find(&table_in(search, network)->by_inode, &search->query->inode);
	search->near_network = network;
	return search->near != NULL;
}

static int owns_address(struct networks *networks, struct network *network, const struct inet_end *end)
{
	return network_read(networks, network, PART_ADDRESSES)
	               ?: table_get(&network->addresses, &end->address, sizeof(end->address)) != NULL;
}

/* While a listener's backlog is full, it keeps nothing of a new connection, and the client tries again. */
static bool may_be_turned_away(const struct inet_row *near)
{
	return near->state == SOCKET_CONNECTING || (near->retransmissions && !near->received);
}

/* Containers can use the same addresses as each other, or as another host. So an address only says whose
 * table is worth reading. */
static int has_far_end(struct networks *networks, struct network *network, void *data)
{
	struct search *search = data;
	const struct inet_ends swapped = {search->near->ends.far, search->near->ends.near};
	bool is_near = network == search->near_network;
	int r;

	search->far = is_near ? row_index_find(&table_in(search, network)->by_ends, &swapped) : NULL;
	if (!search->far) {
		r = inet_end_is_loopback(&swapped.near) ? is_near
		                                        : owns_address(networks, network, &swapped.near);
		r = r > 0 ? network_read(networks, network, search->part) ?: 1 : r;
		if (r <= 0)
			return r;
		search->far = row_index_find(&table_in(search, network)->by_ends, &swapped);
	}
	if (search->far ? search->far->is_unaccepted
	                : search->part == PART_UDP || may_be_turned_away(search->near))
		search->listener = inet_table_listener(table_in(search, network), swapped.near);
	search->far_network = network;
	return search->far || search->listener || is_near;
}

static nsec_t time_of(const struct search *search, const struct network *network, uint32_t ms_ago)
{
	return MAX(MIN(network->tcp.read_at - ms_ago * MSEC, search->query->snapshot->origin.now), 1);
}

static void fill_near_end(const struct search *search, struct peer *peer)
{
	const struct inet_row *near = search->near;
	bool listens = near->state == SOCKET_LISTENING;

	peer->state = near->state;
	peer->address = inet_end_text(search->query->arena, listens ? &near->ends.near : &near->ends.far);
	peer->local_port = (int)near->ends.near.port;
	peer->is_server = !listens && inet_table_listener(&search->near_network->tcp, near->ends.near);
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
	const struct inet_row *far = search->far, *listener = search->listener;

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

/* The queue of a UDP socket is counted in the kernel's memory, which is more than its data. */
static void fill_udp(const struct search *search, struct peer *peer)
{
	const struct inet_row *near = search->near, *far = search->far ?: search->listener;

	peer->state = near->state;
	peer->is_datagram = true;
	peer->local_port = (int)near->ends.near.port;
	if (near->state == SOCKET_CONNECTED)
		peer->address = inet_end_text(search->query->arena, &near->ends.far);
	if (!far)
		return;
	peer->is_local = true;
	peer->inode = far->inode;
	peer->listener_is_guessed = far->has_rival;
	peer->traffic.untaken = far->unread;
}

int inet_peer_find(struct peer_query *query, enum network_part part)
{
	struct search search = {query, .part = part};
	int r = networks_search(query->networks, query->snapshot, query->home, has_near_end, &search);

	/* No table lists a socket that was reset, or has never been connected. No finding rests on UDP, so a
	 * kernel without its table only loses an address. */
	if (r <= 0)
		return part == PART_UDP && r == -EPROTONOSUPPORT ? 0 : r;
	r = search.near->state == SOCKET_LISTENING || search.near->state == SOCKET_UNCONNECTED
	            ? 0
	            : networks_search(query->networks, query->snapshot, search.near_network, has_far_end,
	                              &search);
	if (part == PART_UDP) {
		fill_udp(&search, &query->peer);
		return MIN(r, 0);
	}
	fill_near_end(&search, &query->peer);
	if (r > 0)
		fill_far_end(&search, &query->peer);
	return MIN(r, 0);
}
