/* What every BPF object needs before it loads, and after. */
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
/* Takes a loaded object's `bss`. libbpf leaves that NULL, and says nothing, if its own test for maps that can
 * be mapped has failed. */
int loader_check_globals(const void *bss);
/* The values for own_pidns_level and own_pidns_inode in bpf/pids.h. */
struct pid_namespace_id loader_pid_namespace(void);
/* For the task iterator, which alone can tell the depth when /proc belongs to our own namespace. */
void loader_set_pidns_level(uint32_t level);
bool loader_in_host_pid_namespace(void);
/* Removing a uprobe waits for RCU grace periods. These run on threads, where removals can share them. */
void loader_remove_link(struct bpf_link *link);
void loader_await_removals(void);
/* What to do about a BPF object that failed to load or attach with this errno. */
const char *loader_remedy(int error);
