/* The unix sockets of one network namespace. Both ends of a stream are in the client's namespace, wherever
 * the listener and the server's process are. */
#pragma once

#include "base/table.h"
#include "collect/socket/row_index.h"
#include "model/socket.h"

struct unix_row {
	uint32_t inode;
	uint32_t far_inode; /* 0 before the far end is accepted, and after it is closed */
	uint32_t unread;
	uint32_t charged; /* the kernel's memory for what this end has sent and nobody has read */
	enum socket_state state;
	bool is_datagram;
	const char *name; /* an accepted socket has its listener's */
};

struct unix_table {
	struct arena *arena;
	VEC(struct unix_row) rows;
	struct row_index by_inode;
	/* The values of these are the inodes of listeners, and of datagram sockets that have an address. */
	struct table by_client; /* by the inode of a socket whose connection it has yet to accept */
	struct table by_name;
	struct table by_datagram_name; /* sockets of two types can have the same abstract name */
	struct table by_file;          /* by the device and the inode of its file */
};

/* `tid` is as for netlink_dump(). The caller frees `rows.items`, also after a failure. */
int unix_table_read(struct arena *arena, int tid, struct unix_table *table);
/* Each returns NULL if there is none. */
const struct unix_row *unix_table_find(const struct unix_table *table, uint32_t inode);
const struct unix_row *unix_table_listener_for(const struct unix_table *table, uint32_t client);
const struct unix_row *unix_table_listener_named(const struct unix_table *table, const char *name);
const struct unix_row *unix_table_receiver_named(const struct unix_table *table, const char *name);
const struct unix_row *unix_table_bound_to(const struct unix_table *table, dev_t device, ino_t inode);

/* The text of a `sun_path` of that length, or NULL if it is empty. An abstract name gets an @, as systemd
 * writes it. */
const char *unix_name(struct arena *arena, const char *bytes, size_t length);
