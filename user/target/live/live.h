/* The back end for processes that run on this host. It reads /proc and their memory, on a guarded thread. */
#pragma once

#include "target/target.h"

const struct target_backend *live_backend(void);

/* These two can block, so they are only for work that guard_run() runs. */
int live_peek(int tid, uint64_t address, void *buffer, size_t size);
int live_peek_link(struct arena *arena, const char *path, const char **ret);

/* The back end's list_threads(). Unlike the BPF iterator it gives no ages and no timers, and only the
 * registers that hold a call's arguments. */
int live_list_threads(const struct target_backend *backend, struct task_list *list);
