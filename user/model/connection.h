#pragma once

#include "base/text.h"
#include "model/descriptor.h"

/* Whether it is a socket that the wait graph follows. */
static inline bool awaited_is_connection(const struct awaited *awaited)
{
	return awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET ||
	       awaited->descriptor.kind == DESCRIPTOR_TCP_SOCKET;
}

static inline bool awaited_is_udp(const struct awaited *awaited)
{
	return text_in(awaited->descriptor.type, "UDP", "UDPv6");
}

/* Whether it is a socket whose `peer` can be read. */
static inline bool awaited_has_peer(const struct awaited *awaited)
{
	return awaited_is_connection(awaited) || awaited_is_udp(awaited);
}
