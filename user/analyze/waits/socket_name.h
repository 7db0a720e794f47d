#pragma once

#include "model/descriptor.h"

/* Of a TCP or unix socket: "the connection to 127.0.0.1:8080", "socket /run/x.sock". */
const char *socket_name(struct arena *arena, const struct awaited *awaited);
