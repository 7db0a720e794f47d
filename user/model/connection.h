#pragma once

#include "base/text.h"
#include "model/descriptor.h"

/* Whether it is a socket that the wait graph follows. Its `peer` can be read, and so can that of a UDP
 * socket. */
static inline bool awaited_is_connection(const struct awaited *awaited)
{
	return awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET ||
	       awaited->descriptor.kind == DESCRIPTOR_TCP_SOCKET;
}

static inline bool awaited_is_udp(const struct awaited *awaited)
{
	return text_in(awaited->descriptor.type, "UDP", "UDPv6");
}
