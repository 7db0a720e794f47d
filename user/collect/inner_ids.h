/* A thread's *inner id* is its id in its own PID namespace. Before Linux 4.1, /proc does not show it, so it
 * is read from the C library's data in the process. */
#pragma once

#include "target/target.h"

/* Fills in the inner ids that are 0 in the list, where they can be read. */
void inner_ids_read(const struct target_backend *backend, struct task_list *list);
/* For a core, which does not say whether its ids are the process's own: gcore writes those of its own PID
 * namespace. The list has one process, and is not empty. */
void inner_ids_discover(const struct target_backend *backend, struct task_list *list);
