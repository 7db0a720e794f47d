/* Writes a task_record for every user thread. It runs only while it is being read. */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "registers.h"
#include "task_record.h"
#include "task_timers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	STATE_INTERRUPTIBLE = 1,
	STATE_STOPPED_OR_TRACED = 4 | 8,
	STATE_FROZEN = 0x8000,
	USER_CODE_64 = 0x33,
	USER_CODE_32 = 0x23,
	USER_DATA = 0x2b,
	NO_SUCH_CALL = -38, /* ax holds -ENOSYS from a call's entry until its return */
	CALL_READ = 0,
	CALL_READV = 19,
	CALL_RECVFROM = 45,
	CALL_RECVMSG = 47,
	FILE_TYPE = 0170000,
	FILE_TYPE_SOCKET = 0140000,
};
#define NO_TIMEOUT 0x7fffffffffffffffL

/* About the reading thread. User space sets `calibrate` before each look. */
bool calibrate;
__u64 own_arrival;
__u32 own_level;
__u32 registers_offset;

static __always_inline __u64 last_arrival(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info) ? BPF_CORE_READ(task, sched_info.last_arrival) : 0;
}

/* The user registers lie at the top of the kernel stack, whose size and padding depend on the build. */
static __always_inline void measure_ourselves(void)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	void *stack = BPF_CORE_READ(self, stack);

	calibrate = false;
	own_arrival = last_arrival(self);
	own_level = BPF_CORE_READ(self, thread_pid, level);
	for (int i = 0; i < 4 && !registers_offset; i++) {
		__u32 offset = (16384 << i / 2) - i % 2 * 16 - sizeof(struct pt_regs);
		struct pt_regs *registers = stack + offset;
		unsigned long tail[6]; /* from orig_ax */

		if (!bpf_probe_read_kernel(tail, sizeof(tail), &registers->orig_ax) && tail[0] == CALL_READ &&
		    (__u16)tail[2] == USER_CODE_64 && (__u16)tail[5] == USER_DATA)
			registers_offset = offset;
	}
}

static __always_inline int number_at(struct pid *pid, __u64 level)
{
	struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	                    level * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(upid, nr);
}

static __always_inline void read_ids(struct task_struct *task, struct task_record *record)
{
	struct pid *own, *leader, *parent;
	__u32 level = task->thread_pid->level;

	record->ns_tid = record->tid = task->pid;
	record->ns_pid = record->pid = task->tgid;
	record->parent = task->real_parent->tgid;
	if (!level)
		return;
	own = BPF_CORE_READ(task, thread_pid);
	leader = BPF_CORE_READ(task, group_leader, thread_pid);
	record->ns_tid = number_at(own, level);
	record->ns_pid = number_at(leader, level);
	record->namespace_depth = level - own_level;
	if (!own_level)
		return;
	parent = BPF_CORE_READ(task, real_parent, group_leader, thread_pid);
	record->tid = number_at(own, own_level);
	record->pid = number_at(leader, own_level);
	record->parent = BPF_CORE_READ(parent, level) < own_level ? 0 : number_at(parent, own_level);
}

static __always_inline enum task_state read_state(struct task_struct *task)
{
	__u32 state;

	if (bpf_core_field_exists(task->__state))
		state = task->__state;
	else
		state = BPF_CORE_READ((struct task_struct___5_13 *)task, state);
	if (task->exit_state)
		return TASK_IS_DEAD;
	if (state & (STATE_STOPPED_OR_TRACED | STATE_FROZEN))
		return TASK_IS_STOPPED;
	return !state ? TASK_IS_RUNNING : state & STATE_INTERRUPTIBLE ? TASK_IS_WAITING : TASK_IS_BLOCKED;
}

static __always_inline bool has_receive_timeout(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct socket *socket;
	struct file *file;

	if (fd >= BPF_CORE_READ(table, max_fds) ||
	    bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd) ||
	    (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE) != FILE_TYPE_SOCKET)
		return false;
	socket = BPF_CORE_READ(file, private_data);
	return BPF_CORE_READ(socket, sk, sk_rcvtimeo) != NO_TIMEOUT;
}

static __always_inline void read_registers(struct task_struct *task, struct task_record *record)
{
	struct pt_regs from;

	if (!registers_offset ||
	    bpf_probe_read_kernel(&from, sizeof(from), BPF_CORE_READ(task, stack) + registers_offset))
		return;
	registers_in_dwarf_order(record->registers, &from);
	record->registers_known = (1 << 17) - 1;
	record->is_32_bit = (__u16)from.cs == USER_CODE_32;
	if (record->state == TASK_IS_STOPPED || (int)from.orig_ax < 0)
		return;
	/* Asleep after its call has returned: a freezer holds it. */
	if ((long)from.ax != NO_SUCH_CALL) {
		record->state = TASK_IS_STOPPED;
		return;
	}
	record->syscall = (int)from.orig_ax;
	if (record->syscall == CALL_READ || record->syscall == CALL_READV ||
	    record->syscall == CALL_RECVFROM || record->syscall == CALL_RECVMSG)
		record->has_socket_timeout = has_receive_timeout(task, from.di);
}

SEC("iter/task")
int list_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct task_record record;

	if (calibrate)
		measure_ourselves();
	if (!task || task->flags & TASK_FLAG_KERNEL)
		return 0;
	__builtin_memset(&record, 0, sizeof(record));
	record.syscall = -1;
	record.flags = task->flags;
	record.start = task->start_boottime;
	record.execs = task->self_exec_id;
	record.switches = task->nvcsw + task->nivcsw;
	record.last_arrival = last_arrival(task);
	record.state = read_state(task);
	bpf_core_read(record.name, sizeof(record.name), &task->comm);
	read_ids(task, &record);
	if (record.state != TASK_IS_RUNNING && record.state != TASK_IS_DEAD)
		read_registers(task, &record);
	if (record.tid == record.pid)
		read_timers(BPF_CORE_READ(task, signal), &record);
	bpf_seq_write(context->meta->seq, &record, sizeof(record));
	return 0;
}
