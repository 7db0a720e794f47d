/* The schemas of what is known of a socket. */
#include "evidence/schema.h"
#include "schema/rows.h"

static const char *const socket_state_names[SOCKET_STATES] = {
	[SOCKET_UNKNOWN] = "unknown",       [SOCKET_LISTENING] = "listening",
	[SOCKET_CONNECTING] = "connecting", [SOCKET_CONNECTED] = "connected",
	[SOCKET_HUNG_UP] = "hung-up",       [SOCKET_UNCONNECTED] = "unconnected",
};

#define OWNER struct traffic
static const struct field traffic_fields[] = {
	FACT(fact),
	PLAIN(unread),
	PLAIN(unsent),
	PLAIN(untaken),
	PLAIN(incoming),
	PLAIN(sent),
	PLAIN(received),
	PLAIN(far_end_never_read),
	PLAIN(retransmissions),
	PLAIN(last_received),
	PLAIN(last_sent),
	PLAIN(unchanged_since),
	{},
};
#undef OWNER

#define OWNER struct peer
const struct field peer_fields[] = {
	FACT(fact),
	ENUM(state, socket_state_names),
	PLAIN(path, MAY_NAME_HOST),
	PLAIN(address),
	PLAIN(port),
	PLAIN(local_port),
	PLAIN(is_server),
	PLAIN(is_local),
	PLAIN(is_in_other_network),
	PLAIN(is_datagram),
	PLAIN(unaccepted),
	PLAIN(listener_is_guessed),
	PLAIN(inode),
	STRUCT(traffic, traffic_fields),
	{},
};
#undef OWNER
