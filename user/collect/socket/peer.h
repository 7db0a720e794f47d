/* Reads what is at the far end of a socket (model/socket.h), from the tables of collect/socket/networks.h. */
#pragma once

#include "collect/collect.h"

/* Fills in `awaited->peer` for a TCP, UDP or unix socket of the reader's process, except its `fact`. Does
 * nothing for another descriptor. For a unix socket that is being connected, first set `peer.path` to the
 * address.
 *
 * A socket that is younger than this scan's tables is not found: networks_forget() makes way for new ones. */
int peer_read(struct process_reader *reader, struct arena *arena, struct awaited *awaited);

/* One lookup, by inet_peer.c or unix_peer.c. */
struct peer_query {
	struct networks *networks;
	const struct snapshot *snapshot;
	struct network *home; /* the waiter's */
	int pid;
	int tid;
	uint32_t inode;
	const char *destination; /* the address of a unix connect() or sendto(), or NULL */
	bool sends_to_it;        /* it is that of a sendto() */
	struct arena *arena;     /* for the strings of `peer` */
	struct peer peer;
};

/* The part is PART_TCP or PART_UDP. */
int inet_peer_find(struct peer_query *query, enum network_part part);
int unix_peer_find(struct peer_query *query);
