/* Entry uprobes on PID 1's job and unit transitions. */
#include "descriptors.h"
#include "pids.h"

#include <bpf/bpf_tracing.h>

#include "systemd_record.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	DEEPEST_CGROUP = 16
};

/* The first members of sd-bus's private structures. Nothing in the binary describes their layout, so whatever
 * is read through them is validated before use. */
struct bus_head {
	unsigned references;
	int state;
	int input_fd;
	int output_fd;
};

struct message_head {
	__u64 references;
	const struct bus_head *bus;
	__u64 reply_cookie;
	const char *path;
	const char *interface;
	const char *member;
	const char *destination;
	const char *sender;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} records SEC(".maps");

const volatile struct systemd_layout layout;
__u64 lost;
/* Set along with a record that user space must read at once, before the client that it names has gone. */
bool urgent;
bool reloading;
/* Scratch space for one record. One is enough, as only PID 1's main thread gets past begin(). */
struct systemd_record record;

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* Starts a record, or returns false if the current thread is not PID 1. The kernel's own pid filter goes by
 * address space, which a child shares with PID 1 between vfork and exec. */
static __always_inline bool begin(enum systemd_record_kind kind)
{
	if (visible_tid(current_task()) != 1)
		return false;
	record.time = bpf_ktime_get_ns();
	record.kind = kind;
	record.job = record.job_type = record.value = 0;
	return true;
}

static __always_inline void submit(__u64 size, __u64 flags)
{
	if (size > sizeof(record) || bpf_ringbuf_output(&records, &record, size, flags))
		lost++;
}

static __always_inline const void *pointer_at(const void *object, unsigned offset)
{
	const void *pointer;

	bpf_probe_read_user(&pointer, sizeof(pointer), object + offset);
	return pointer;
}

static __always_inline unsigned number_at(const void *object, unsigned offset)
{
	unsigned number;

	return bpf_probe_read_user(&number, sizeof(number), object + offset) ? ~0U : number;
}

static __always_inline void submit_with_unit(const void *unit)
{
	long size =
		bpf_probe_read_user_str(record.unit, sizeof(record.unit), pointer_at(unit, layout.unit_id));

	submit(offsetof(struct systemd_record, unit) + (size > 0 ? size : 0), 0);
}

static __always_inline void submit_job(const void *job, unsigned value)
{
	record.job = number_at(job, layout.job_id);
	record.job_type = number_at(job, layout.job_type);
	record.value = value;
	submit_with_unit(pointer_at(job, layout.job_unit));
}

static __always_inline struct kernfs_node *cgroup_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn);
}

static __always_inline struct kernfs_node *parent_of(struct kernfs_node *node)
{
	struct kernfs_node___rcu *renamed = (void *)node;

	if (bpf_core_field_exists(renamed->__parent))
		return BPF_CORE_READ(renamed, __parent);
	return BPF_CORE_READ(node, parent);
}

/* A process's unit is its outermost cgroup that is not a slice, below the one that holds init.scope. */
static __always_inline void read_unit_of(struct task_struct *task, struct systemd_caller *caller)
{
	struct kernfs_node *top = parent_of(cgroup_of(current_task())), *node = cgroup_of(task);
	const __u64 slice = 0x6563696c732e; /* ".slice" */
	const char *unit = 0;

	for (int depth = 0; depth < DEEPEST_CGROUP && node && node != top; depth++) {
		const char *name = BPF_CORE_READ(node, name);
		long size = bpf_probe_read_kernel_str(caller->unit, sizeof(caller->unit), name);
		__u64 suffix = 0;

		bpf_probe_read_kernel(&suffix, sizeof(".slice"), name + size - sizeof(".slice"));
		if (suffix != slice)
			unit = name;
		node = parent_of(node);
	}
	bpf_probe_read_kernel_str(caller->unit, sizeof(caller->unit), top && node == top ? unit : 0);
}

static __always_inline struct task_struct *peer_of(unsigned fd)
{
	struct task_struct *self = current_task();
	struct file *file = file_at(BPF_CORE_READ(self, files), fd);
	struct socket *socket = BPF_CORE_READ(file, private_data);
	void *link;

	if (!file || BPF_CORE_READ(socket, file) != file)
		return 0;
	link = BPF_CORE_READ(socket, sk, sk_peer_pid, tasks[0].first);
	return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : 0;
}

/* Records who requested a job. The client is waiting for its reply, so it still exists
 * and can be identified. */
static __always_inline void submit_request(const void *message)
{
	struct systemd_request *request = &record.request;
	struct task_struct *peer = 0;
	struct message_head head;
	struct bus_head bus;

	bpf_probe_read_user(&head, sizeof(head), message);
	bpf_probe_read_user_str(request->method, sizeof(request->method), head.member);
	bpf_probe_read_user_str(request->sender, sizeof(request->sender), head.sender);
	if (head.sender)
		urgent = true;
	else if (!bpf_probe_read_user(&bus, sizeof(bus), head.bus) && bus.input_fd == bus.output_fd)
		peer = peer_of(bus.input_fd);
	request->caller.pid = 0;
	if (peer) {
		request->caller.pid = visible_pid(peer);
		BPF_CORE_READ_STR_INTO(&request->caller.program, peer, comm);
		read_unit_of(peer, &request->caller);
	}
	submit(sizeof(record), head.sender ? BPF_RB_FORCE_WAKEUP : 0);
}

/* Probed instead of job_install(), whose job may be merged into another and discarded. This function gets
 * the job that survives. */
SEC("uprobe")
int BPF_KPROBE(job_start_timer, const void *job, bool running)
{
	if (begin(running ? SYSTEMD_JOB_RUNNING : SYSTEMD_JOB_QUEUED))
		submit_job(job, number_at(job, layout.job_state));
	return 0;
}

SEC("uprobe")
int BPF_KPROBE(job_finish_and_invalidate, const void *job, unsigned result)
{
	if (begin(SYSTEMD_JOB_FINISHED))
		submit_job(job, result);
	return 0;
}

SEC("uprobe")
int BPF_KPROBE(bus_job_track_sender, const void *job, const void *message)
{
	if (!begin(SYSTEMD_JOB_ASKED))
		return 0;
	record.job = number_at(job, layout.job_id);
	submit_request(message);
	return 0;
}

/* Changes during a reload are ignored: a reload recreates each unit and takes it from "inactive"
 * back to its old state. */
SEC("uprobe")
int BPF_KPROBE(unit_notify, const void *unit, unsigned old_state, unsigned new_state)
{
	if (old_state == new_state || reloading || !begin(SYSTEMD_UNIT_STATE))
		return 0;
	record.value = new_state;
	submit_with_unit(unit);
	return 0;
}

static __always_inline int mark_reload(enum systemd_record_kind kind)
{
	if (begin(kind)) {
		reloading = kind == SYSTEMD_RELOAD_BEGAN;
		submit(offsetof(struct systemd_record, unit), 0);
	}
	return 0;
}

SEC("uprobe")
int manager_serialize(void *context)
{
	return mark_reload(SYSTEMD_RELOAD_BEGAN);
}

SEC("uprobe")
int manager_loop(void *context)
{
	return mark_reload(SYSTEMD_RELOAD_ENDED);
}

/* The fallback for a systemd that exports no job function: catches the reply to a request, which holds
 * the job's object path. */
SEC("uprobe")
int BPF_KPROBE(sd_bus_reply_method_return, const void *message, const char *types, const char *path)
{
	char signature[3];

	if (bpf_probe_read_user_str(signature, sizeof(signature), types) != 2 || signature[0] != 'o' ||
	    !begin(SYSTEMD_JOB_ASKED))
		return 0;
	bpf_probe_read_user_str(record.request.job_path, sizeof(record.request.job_path), path);
	if (record.request.job_path[sizeof("/org/freedesktop/systemd1")] == 'j')
		submit_request(message);
	return 0;
}
