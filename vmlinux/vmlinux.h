/* Only the kernel types and fields that we read. CO-RE finds their real offsets at load time; a "___name"
 * suffix marks another kernel's spelling of the same type. */
#pragma once
/* libbpf's headers then use the kernel's names for the registers. */
#define __VMLINUX_H__

#include "pt_regs.h"

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;
enum {
	false,
	true
};

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_RINGBUF = 27
};
enum {
	BPF_ANY,
	BPF_NOEXIST
};
enum {
	BPF_RB_NO_WAKEUP = 1,
	BPF_RB_FORCE_WAKEUP = 2
};

/* An iterator's context, which the verifier checks by position. */
struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[4];
	struct upid numbers[1];
};

struct list_head {
	struct list_head *next;
};

struct hrtimer_clock_base {
	__s64 offset;
};

struct hrtimer {
	__s64 _softexpires;
	struct hrtimer_clock_base *base;
	__u8 state;
};

struct hrtimer___7_1 {
	bool is_queued;
};

struct k_itimer {
	struct list_head list;
	int it_clock;
	int it_id;
	__s64 it_interval;
	union {
		struct {
			struct hrtimer timer;
		} real;
	} it;
};

struct k_itimer___6_12 {
	struct hlist_node list;
};

struct signal_struct {
	int nr_threads;
	struct hrtimer real_timer;
	__s64 it_real_incr;
	struct list_head posix_timers;
	unsigned int is_child_subreaper : 1;
};

struct signal_struct___6_12 {
	struct hlist_head posix_timers;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct inode {
	unsigned short i_mode;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
	struct {
		long counter;
	} f_count;
};

struct file___6_13 {
	struct {
		struct {
			long counter;
		} refcnt; /* one less than the count */
	} f_ref;
};

struct pipe_buffer {
	unsigned int offset;
};

struct pipe_inode_info {
	unsigned int head;
	unsigned int tail;
	struct pipe_buffer *bufs;
	unsigned int readers;
	unsigned int writers;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct {
		int counter;
	} count;
	struct fdtable *fdt;
};

struct sock {
	struct pid *sk_peer_pid;
	long sk_rcvtimeo;
	long sk_sndtimeo;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct kernfs_node {
	struct kernfs_node *parent;
	const char *name;
};

struct kernfs_node___rcu {
	struct kernfs_node *__parent;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct sched_info {
	__u64 last_arrival;
};

struct mm_struct {
	struct file *exe_file;
};

struct task_struct {
	unsigned int flags;
	int pid;
	int tgid;
	unsigned int ptrace;
	unsigned int frozen : 1;
	unsigned int in_iowait : 1;
	struct task_struct *real_parent;
	struct task_struct *parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[4];
	struct files_struct *files;
	struct css_set *cgroups;
	struct mm_struct *mm;
	struct signal_struct *signal;
	__u64 start_boottime;
	char comm[16];
	unsigned int __state;
	int exit_state;
	void *stack;
	struct sched_info sched_info;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 self_exec_id;
};

struct task_struct___5_13 {
	long state;
};

#pragma clang attribute pop
