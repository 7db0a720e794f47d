#include "collect/socket/unix_table.h"

#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>

#include "collect/socket/netlink.h"
#include "model/kernel.h"

enum {
	RECEIVING_IS_SHUT_DOWN = 1
};

const char *unix_name(struct arena *arena, const char *bytes, size_t length)
{
	if (!length)
		return NULL;
	return *bytes ? arena_strndup(arena, bytes, length)
	              : arena_printf(arena, "@%.*s", (int)length - 1, bytes + 1);
}

static void index_address(struct unix_table *table, const struct unix_row *row,
                          const struct nlattr *const *attributes)
{
	const struct nlattr *clients = attributes[UNIX_DIAG_ICONS];
	void *inode = (void *)(uintptr_t)row->inode;
	struct unix_diag_vfs file = {};

	for (size_t i = 0; clients && i < mnl_attr_get_payload_len(clients) / sizeof(uint32_t); i++)
		table_set_number(table->arena, &table->by_client,
		                 ((const uint32_t *)mnl_attr_get_payload(clients))[i], inode);
	if (row->name)
		table_set_string(table->arena, row->is_datagram ? &table->by_datagram_name : &table->by_name,
		                 row->name, inode);
	netlink_copy(attributes[UNIX_DIAG_VFS], &file, sizeof(file));
	if (file.udiag_vfs_ino)
		table_set(table->arena, &table->by_file, &file, sizeof(file), inode);
}

static enum socket_state state_of(const struct unix_diag_msg *found, const struct nlattr *const *attributes)
{
	uint8_t shutdown = 0;

	netlink_copy(attributes[UNIX_DIAG_SHUTDOWN], &shutdown, sizeof(shutdown));
	if (found->udiag_state == TCP_LISTEN)
		return SOCKET_LISTENING;
	if (!attributes[UNIX_DIAG_PEER])
		return found->udiag_type == SOCK_DGRAM ? SOCKET_UNCONNECTED : SOCKET_UNKNOWN;
	/* Closing one end of a pair of datagram sockets does not shut down the other. */
	if (found->udiag_type == SOCK_DGRAM && !mnl_attr_get_u32(attributes[UNIX_DIAG_PEER]))
		return SOCKET_HUNG_UP;
	return shutdown & RECEIVING_IS_SHUT_DOWN ? SOCKET_HUNG_UP : SOCKET_CONNECTED;
}

static int take_socket(const struct nlmsghdr *message, void *data)
{
	const struct unix_diag_msg *found = mnl_nlmsg_get_payload(message);
	const struct nlattr *attributes[UNIX_DIAG_SHUTDOWN + 1], *name;
	struct unix_table *table = data;
	struct unix_row *row = rows_add(&table->rows);
	struct unix_diag_rqlen queues = {};

	netlink_attributes(message, sizeof(*found), attributes, ARRAY_SIZE(attributes));
	netlink_copy(attributes[UNIX_DIAG_PEER], &row->far_inode, sizeof(row->far_inode));
	netlink_copy(attributes[UNIX_DIAG_RQLEN], &queues, sizeof(queues));
	row->inode = found->udiag_ino;
	row->state = state_of(found, attributes);
	row->is_datagram = found->udiag_type == SOCK_DGRAM;
	row->unread = queues.udiag_rqueue;
	name = attributes[UNIX_DIAG_NAME];
	if (name)
		row->name =
			unix_name(table->arena, mnl_attr_get_payload(name), mnl_attr_get_payload_len(name));
	if (row->state == SOCKET_LISTENING || (row->is_datagram && row->name))
		index_address(table, row, attributes);
	if (row->state != SOCKET_LISTENING)
		row->charged = queues.udiag_wqueue;
	return MNL_CB_OK;
}

int unix_table_read(struct arena *arena, int tid, struct unix_table *table)
{
	struct unix_diag_req request = {.sdiag_family = AF_UNIX,
	                                .udiag_states = UINT32_MAX,
	                                .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS | UDIAG_SHOW_PEER |
	                                              UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN};
	int r;

	table->arena = arena;
	r = netlink_dump(tid, &(struct dump){NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, &request,
	                                     sizeof(request), take_socket, table});
	if (r == 0)
		table->by_inode = row_index_of(arena, &table->rows, inode);
	return r;
}

const struct unix_row *unix_table_find(const struct unix_table *table, uint32_t inode)
{
	return inode ? row_index_find(&table->by_inode, &inode) : NULL;
}

const struct unix_row *unix_table_listener_for(const struct unix_table *table, uint32_t client)
{
	return unix_table_find(table, (uintptr_t)table_get_number(&table->by_client, client));
}

const struct unix_row *unix_table_listener_named(const struct unix_table *table, const char *name)
{
	return unix_table_find(table, (uintptr_t)table_get_string(&table->by_name, name));
}

const struct unix_row *unix_table_receiver_named(const struct unix_table *table, const char *name)
{
	return unix_table_find(table, (uintptr_t)table_get_string(&table->by_datagram_name, name));
}

const struct unix_row *unix_table_bound_to(const struct unix_table *table, dev_t device, ino_t inode)
{
	struct unix_diag_vfs file = {(uint32_t)inode, device_to_kernel(device)};

	return unix_table_find(table, (uintptr_t)table_get(&table->by_file, &file, sizeof(file)));
}
