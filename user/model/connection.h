#pragma once

#include "model/descriptor.h"

/* Whether it is a socket whose `peer` can be read. */
static inline bool awaited_is_connection(const struct awaited *awaited)
{
	return awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET ||
	       awaited->descriptor.kind == DESCRIPTOR_TCP_SOCKET;
}
