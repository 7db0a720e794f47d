/* Before Linux 4.1, /proc does not give the ids that threads have inside their container. Their runtime knows
 * them. */
#pragma once

#include "target/target.h"

/* Fills in the ids that the list has left 0, as far as they can be had. */
void inner_ids_read(const struct target_backend *backend, struct task_list *list);
