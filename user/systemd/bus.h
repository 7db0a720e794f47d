/* D-Bus calls to a systemd manager on its private socket, which needs no bus daemon. Every call times out
 * after BUS_PATIENCE. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/arena.h"

#define ROOT_OF_PID_1 "/proc/1/root"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define SYSTEMD_INTERFACE "org.freedesktop.systemd1"
#define BUS_PATIENCE (3 * SECOND)

/* Whether our PID 1 is systemd. */
bool systemd_is_running(void);
/* The path of a file in the system manager's /run. That is not our /run in a container that
 * shares the host's pids. */
const char *systemd_run_path(struct arena *arena, const char *name);

/* Fails with -ETIMEDOUT if the manager does not answer. Close it with sd_bus_close_unref(), and soon: a
 * manager sends every signal to each private connection. */
int bus_connect(const char *socket_path, sd_bus **ret);
/* Connects to the system manager. Fails with -EXDEV if that is outside our PID namespace. */
int bus_connect_system(sd_bus **ret);
/* Calls a method of the Manager interface. */
int bus_call_manager(sd_bus *bus, const char *method, sd_bus_message **ret, const char *types, ...);
