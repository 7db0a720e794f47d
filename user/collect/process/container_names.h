/* The names that people know a container and its pod by. A cgroup gives only their ids, so the names are read
 * from the container runtime's files. Its daemon is never asked, since that may be what hangs. */
#pragma once

#include "base/arena.h"

/* The sizes are those that Kubernetes allows. A name that is unknown, or longer, is empty. */
struct container_names {
	char container[254];
	char pod[254];
	char pod_namespace[64];
};

/* Looks under `root`, which is the node's root folder. `user` is the uid of whoever may be running the
 * container without root, or -1. It can block for ever, so run it under the guard (base/guard.h). */
struct container_names container_names_read(const char *root, const char *id, long user);

/* The same for this node: guarded, and cached for the container's other processes. `unit` is the system unit
 * that the container is in, or NULL. The result is valid until the next call. */
const struct container_names *container_names_find(const char *id, const char *unit);
