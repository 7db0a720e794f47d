/* It has a member named `unused`, so it must come before base/base.h. */
#include <linux/inet_diag.h>

#include "collect/socket/inet_table.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include "base/clock.h"
#include "collect/socket/netlink.h"

/* <netinet/tcp.h> has these, but an outdated `struct tcp_info` that clashes with the kernel's. */
enum tcp_state {
	ESTABLISHED = 1,
	SYN_SENT,
	SYN_RECEIVED,
	FIN_WAIT_1,
	FIN_WAIT_2,
	TIME_WAIT,
	CLOSED,
	CLOSE_WAIT,
	LAST_ACK,
	LISTEN,
	CLOSING,
	TCP_STATES
};

enum {
	IPV4_OFFSET = 12,
	MOST_ATTEMPTS = 3
};

static const enum socket_state socket_states[TCP_STATES] = {
	[ESTABLISHED] = SOCKET_CONNECTED, [SYN_SENT] = SOCKET_CONNECTING,  [SYN_RECEIVED] = SOCKET_CONNECTING,
	[FIN_WAIT_1] = SOCKET_CONNECTED,  [FIN_WAIT_2] = SOCKET_CONNECTED, [CLOSED] = SOCKET_HUNG_UP,
	[CLOSE_WAIT] = SOCKET_HUNG_UP,    [LAST_ACK] = SOCKET_HUNG_UP,     [LISTEN] = SOCKET_LISTENING,
	[CLOSING] = SOCKET_HUNG_UP,
};

static struct in6_addr address_from(int family, const void *bytes)
{
	struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};
	size_t offset = family == AF_INET ? IPV4_OFFSET : 0;

	memcpy(address.s6_addr + offset, bytes, sizeof(address) - offset);
	return address;
}

static void add_counters(struct inet_row *row, const struct nlattr *attribute)
{
	struct tcp_info info = {};

	netlink_copy(attribute, &info, sizeof(info));
	row->retransmissions = MAX(info.tcpi_retransmits, info.tcpi_probes);
	row->received_ms_ago = info.tcpi_last_data_recv;
	row->sent_ms_ago = info.tcpi_last_data_sent;
	/* The count of bytes received includes a FIN, and that of bytes acknowledged a SYN. The latter has to
	 * do before Linux 4.19. */
	row->received = MAX((int64_t)info.tcpi_bytes_received - (row->state == SOCKET_HUNG_UP), 0);
	row->sent = MAX((int64_t)(info.tcpi_bytes_sent - info.tcpi_bytes_retrans),
	                (int64_t)info.tcpi_bytes_acked - 2);
}

static int take_socket(const struct nlmsghdr *message, void *data)
{
	const struct inet_diag_msg *found = mnl_nlmsg_get_payload(message);
	const struct nlattr *attributes[INET_DIAG_INFO + 1];
	struct inet_row *row = rows_add(&((struct inet_table *)data)->rows);
	enum tcp_state state = found->idiag_state;

	netlink_attributes(message, sizeof(*found), attributes, ARRAY_SIZE(attributes));
	row->ends = (struct inet_ends){
		{address_from(found->idiag_family, found->id.idiag_src), ntohs(found->id.idiag_sport)},
		{address_from(found->idiag_family, found->id.idiag_dst), ntohs(found->id.idiag_dport)}};
	row->inode = found->idiag_inode;
	row->state = state < TCP_STATES ? socket_states[state] : SOCKET_UNKNOWN;
	row->is_unaccepted =
		!row->inode && (state == ESTABLISHED || state == SYN_RECEIVED || state == CLOSE_WAIT);
	/* A FIN takes up one byte of the queue, and so does a SYN. A listener gives its backlog's limit. */
	row->unread = found->idiag_rqueue - (found->idiag_rqueue && row->state == SOCKET_HUNG_UP);
	row->unsent = state == LISTEN || state == SYN_SENT ? 0 : found->idiag_wqueue;
	add_counters(row, attributes[INET_DIAG_INFO]);
	return MNL_CB_OK;
}

/* With SO_REUSEPORT several listeners share an address, and nothing says which one has a given connection.
 * The one with the longest queue stands for all. */
static void index_listener(struct arena *arena, struct inet_table *table, struct inet_row *row)
{
	struct inet_row *other = table_get(&table->listeners, &row->ends.near, sizeof(row->ends.near));

	if (other && other->unread && row->unread)
		other->has_rival = row->has_rival = true;
	if (!other || row->unread > other->unread)
		table_set(arena, &table->listeners, &row->ends.near, sizeof(row->ends.near), row);
}

int inet_table_read(struct arena *arena, int tid, int protocol, struct inet_table *table)
{
	struct inet_diag_req_v2 request = {AF_INET, protocol, .idiag_ext = 1 << (INET_DIAG_INFO - 1),
	                                   .idiag_states = ((1 << TCP_STATES) - 1) & ~(1 << TIME_WAIT)};
	struct dump dump = {NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, &request,
	                    sizeof(request),   take_socket,         table};
	int r;

	table->read_at = clock_now();
	r = netlink_dump(tid, &dump);
	request.sdiag_family = AF_INET6;
	r = r ?: netlink_dump(tid, &dump);
	if (r < 0)
		return r;
	table->by_inode = row_index_of(arena, &table->rows, inode);
	table->by_ends = row_index_of(arena, &table->rows, ends);
	vec_foreach(row, &table->rows) {
		if (protocol == IPPROTO_UDP && !row->ends.far.port)
			row->state = SOCKET_UNCONNECTED;
		if (row->state == SOCKET_LISTENING || row->state == SOCKET_UNCONNECTED)
			index_listener(arena, table, row);
	}
	return 0;
}

struct address_set {
	struct arena *arena;
	struct table *table;
};

static int take_address(const struct nlmsghdr *message, void *data)
{
	const struct ifaddrmsg *found = mnl_nlmsg_get_payload(message);
	const struct nlattr *attributes[IFA_LOCAL + 1];
	struct address_set *set = data;
	struct in6_addr address = {};

	if (found->ifa_family != AF_INET && found->ifa_family != AF_INET6)
		return MNL_CB_OK;
	netlink_attributes(message, sizeof(*found), attributes, ARRAY_SIZE(attributes));
	/* On a point-to-point link, IFA_ADDRESS is the other side's. */
	netlink_copy(attributes[IFA_LOCAL] ?: attributes[IFA_ADDRESS], &address, sizeof(address));
	address = address_from(found->ifa_family, &address);
	table_set(set->arena, set->table, &address, sizeof(address), set->table);
	return MNL_CB_OK;
}

int addresses_read(struct arena *arena, int tid, struct table *addresses)
{
	struct address_set set = {arena, addresses};
	struct ifaddrmsg request = {};
	int r = -EINTR;

	/* The kernel interrupts the dump if an address is added or removed meanwhile. */
	for (int i = 0; r == -EINTR && i < MOST_ATTEMPTS; i++)
		r = netlink_dump(tid, &(struct dump){NETLINK_ROUTE, RTM_GETADDR, &request, sizeof(request),
		                                     take_address, &set});
	return r;
}

const struct inet_row *inet_table_listener(const struct inet_table *table, struct inet_end end)
{
	const struct inet_row *found = table_get(&table->listeners, &end, sizeof(end));

	if (!found && IN6_IS_ADDR_V4MAPPED(&end.address)) {
		end.address = address_from(AF_INET, &(struct in_addr){});
		found = table_get(&table->listeners, &end, sizeof(end));
	}
	end.address = in6addr_any;
	return found ?: table_get(&table->listeners, &end, sizeof(end));
}

bool inet_end_is_loopback(const struct inet_end *end)
{
	return IN6_IS_ADDR_LOOPBACK(&end->address) ||
	       (IN6_IS_ADDR_V4MAPPED(&end->address) && end->address.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET);
}

const char *inet_end_text(struct arena *arena, const struct inet_end *end)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(&end->address))
		return arena_printf(
			arena, "%s:%u",
			inet_ntop(AF_INET, end->address.s6_addr + IPV4_OFFSET, text, sizeof(text)),
			end->port);
	return arena_printf(arena, "[%s]:%u", inet_ntop(AF_INET6, &end->address, text, sizeof(text)),
	                    end->port);
}
