/* Calls to a systemd manager on its private socket, which needs no bus daemon. None waits for long. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/base.h"

#define SYSTEM_MANAGER_SOCKET "/run/systemd/private"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define SYSTEMD_INTERFACE "org.freedesktop.systemd1"
#define BUS_PATIENCE (3 * SECOND)

/* Whether our PID 1 is systemd. */
bool systemd_is_running(void);

/* Fails with -ETIMEDOUT if the manager does not answer. Close it with sd_bus_close_unref(), and soon: a
 * manager sends every signal to each private connection. */
int bus_connect(const char *socket_path, sd_bus **ret);
/* Calls a method of the Manager interface. */
int bus_call_manager(sd_bus *bus, const char *method, sd_bus_message **ret, const char *types, ...);
