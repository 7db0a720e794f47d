/* The TCP or UDP sockets of one network namespace, and its addresses. IPv4 addresses are kept in their IPv6
 * form (::ffff:10.0.0.7), since the two ends of a connection need not be of one family. */
#pragma once

#include <netinet/in.h>

#include "base/table.h"
#include "collect/socket/row_index.h"
#include "model/socket.h"

struct inet_end {
	struct in6_addr address;
	uint32_t port;
};

struct inet_ends {
	struct inet_end near;
	struct inet_end far;
};

struct inet_row {
	struct inet_ends ends;
	uint32_t inode; /* 0 before accept() and after close() */
	uint32_t unread;
	uint32_t unsent;
	uint32_t received_ms_ago;
	uint32_t sent_ms_ago;
	enum socket_state state;
	uint8_t retransmissions;
	bool is_unaccepted;
	bool has_rival; /* of a listener: another on the same address has connections to accept too */
	int64_t sent;
	int64_t received;
};

struct inet_table {
	VEC(struct inet_row) rows;
	struct row_index by_inode;
	struct row_index by_ends;
	struct table listeners; /* of UDP, the sockets that are not connected */
	nsec_t read_at;
};

/* For these two, `tid` is as for netlink_dump(). The caller frees `rows.items`, also after a failure. */
int inet_table_read(struct arena *arena, int tid, int protocol, struct inet_table *table);
/* Fills a set whose keys are `struct in6_addr`. */
int addresses_read(struct arena *arena, int tid, struct table *addresses);

/* The listener that takes connections to that end, or NULL. */
const struct inet_row *inet_table_listener(const struct inet_table *table, struct inet_end end);
bool inet_end_is_loopback(const struct inet_end *end);
/* "10.0.0.7:5432" or "[::1]:80" */
const char *inet_end_text(struct arena *arena, const struct inet_end *end);
