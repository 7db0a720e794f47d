/* A *network* is a network namespace. Each of its tables is read when it is first needed, and kept until
 * the end of the scan. */
#pragma once

#include "collect/socket/inet_table.h"
#include "collect/socket/unix_table.h"
#include "model/snapshot.h"

enum network_part {
	PART_TCP,
	PART_UDP,
	PART_UNIX,
	PART_ADDRESSES,
	NETWORK_PARTS
};

struct network {
	int tid; /* of a thread in it; 0 if it is our own */
	bool has_tried[NETWORK_PARTS];
	int errors[NETWORK_PARTS];
	struct inet_table tcp;
	struct inet_table udp;
	struct unix_table unix_sockets;
	struct table addresses;
};

/* A zeroed struct knows none. */
struct networks {
	struct arena arena;
	VEC(struct network *) known; /* our own is the first */
	struct table by_inode;
	bool knows_all;
	int listing_error;
};

/* Returns 1 if the network has what is sought, 0 if not, or a negative errno. */
typedef int (*network_test)(struct networks *networks, struct network *network, void *data);

int networks_find_of_thread(struct networks *networks, int tid, struct network **ret);
/* Tests `first`, then our own network, and then that of every process, until one passes. Returns 1 if one
 * did, and else 0 or the first error. Other networks that we may not enter are passed over. */
int networks_search(struct networks *networks, const struct snapshot *snapshot, struct network *first,
                    network_test test, void *data);
/* Reads that table, unless it has been read or has failed before. */
int network_read(struct networks *networks, struct network *network, enum network_part part);
void networks_forget(struct networks *networks);
