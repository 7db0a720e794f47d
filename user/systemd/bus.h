/* Calls to a systemd manager on its private socket, which needs no bus daemon. None waits for long. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/arena.h"

#define ROOT_OF_PID_1 "/proc/1/root"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define SYSTEMD_INTERFACE "org.freedesktop.systemd1"
#define BUS_PATIENCE (3 * SECOND)

/* Whether our PID 1 is systemd. */
bool systemd_is_running(void);
/* A path under /run as the system's manager has it. A container that shares the host's pids has a /run of
 * its own. */
const char *systemd_run_path(struct arena *arena, const char *name);

/* Fails with -ETIMEDOUT if the manager does not answer. Close it with sd_bus_close_unref(), and soon: a
 * manager sends every signal to each private connection. */
int bus_connect(const char *socket_path, sd_bus **ret);
/* The system's manager. Fails with -EXDEV if that is outside our PID namespace. */
int bus_connect_system(sd_bus **ret);
/* Calls a method of the Manager interface. */
int bus_call_manager(sd_bus *bus, const char *method, sd_bus_message **ret, const char *types, ...);
