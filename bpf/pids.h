/* Process ids as hangsnoop's own PID namespace numbers them. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The depth and inode of our PID namespace. A depth of 0 is the host's. */
const volatile __u32 own_pidns_level;
const volatile __u32 own_pidns_inode;

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       (__u64)level * bpf_core_type_size(struct upid);
}

/* Returns 0 for a task outside our namespace. */
static __always_inline int visible_tid(struct task_struct *task)
{
	struct upid *upid;
	struct pid *pid;

	if (!own_pidns_level)
		return BPF_CORE_READ(task, pid);
	pid = BPF_CORE_READ(task, thread_pid);
	if (BPF_CORE_READ(pid, level) < own_pidns_level)
		return 0;
	upid = upid_at(pid, own_pidns_level);
	return BPF_CORE_READ(upid, ns, ns.inum) == own_pidns_inode ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline int visible_pid(struct task_struct *task)
{
	return own_pidns_level ? visible_tid(BPF_CORE_READ(task, group_leader)) : BPF_CORE_READ(task, tgid);
}
