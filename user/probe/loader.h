/* Support that all our BPF objects share: setting up libbpf, checking a load, and removing probes. */
#pragma once

#include "base/base.h"

struct bpf_link;
struct bpf_object_open_opts;

struct pid_namespace_id {
	uint32_t level;
	uint32_t inode;
};

/* Gives the options to open an object with. Any thread may call it. */
int loader_prepare(struct bpf_object_open_opts *ret);
/* Pass a loaded object's `bss`; fails if it is NULL. libbpf silently leaves it NULL if its feature test for
 * mmap-able maps has failed. */
int loader_check_globals(const void *bss);
/* The values for own_pidns_level and own_pidns_inode in bpf/pids.h. */
struct pid_namespace_id loader_pid_namespace(void);
/* Called by the task iterator, the only source of our PID namespace's depth when /proc
 * belongs to that namespace. */
void loader_set_pidns_level(uint32_t level);

/* Removing a uprobe waits for RCU grace periods, so each removal runs on a thread of its own, and concurrent
 * ones share the wait. */
void loader_remove_link(struct bpf_link *link);
void loader_await_removals(void);
/* What to do about a BPF object that failed to load or attach with this errno. */
const char *loader_remedy(int error);
