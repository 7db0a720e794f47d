#include "analyze/waits/socket_name.h"

const char *socket_name(struct arena *arena, const struct awaited *awaited)
{
	const struct peer *peer = &awaited->peer;

	if (peer->path)
		return arena_printf(arena, "socket %s", peer->path);
	if (peer->address && peer->state == SOCKET_LISTENING)
		return arena_printf(arena, "TCP port %d", peer->local_port);
	if (peer->address)
		return arena_printf(arena, "the connection %s %s", peer->is_server ? "from" : "to",
		                    peer->address);
	/* Older evidence has no addresses. */
	if (peer->port)
		return arena_printf(arena, "TCP port %d", peer->port);
	return arena_printf(arena, "socket %" PRIu64, awaited->descriptor.inode);
}
