/* Writes a task_record for every thread, and counts the references to an open file. Both programs run
 * only when user space asks. */
#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "descriptors.h"
#include "registers.h"
#include "task_record.h"
#include "task_timers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	STATE_INTERRUPTIBLE = 1,
	STATE_STOPPED_OR_TRACED = 4 | 8,
	STATE_PARKED_OR_IDLE = 0x40 | 0x400,
	STATE_WAKE_KILL = 0x100,
	STATE_FROZEN = 0x8000,
	FLAG_FROZEN = 0x10000, /* before Linux 6.1 */
	FILE_TYPE = 0170000,
	FILE_TYPE_PIPE = 0010000,
	FILE_TYPE_SOCKET = 0140000,
	/* The only calls on a socket that are followed in 32-bit programs. x86 and Arm number them alike. */
	CALL_READ_32 = 3,
	CALL_WRITE_32 = 4,
};
#define NO_TIMEOUT 0x7fffffffffffffffL

/* `own_arrival` and `own_level` describe our own thread, the one that reads the iterator. User space sets
 * `calibrate` before each look to have them measured. */
bool calibrate;
__u64 own_arrival;
__u32 own_level;
__u32 registers_offset;

struct open_file_record open_file;

/* Too large for the stack. Only one thread reads the iterator. */
static struct task_record draft;

static __always_inline __u64 last_arrival(struct task_struct *task)
{
	/* Without CONFIG_SCHED_INFO the struct is still there, but empty. */
	return bpf_core_field_exists(task->sched_info.last_arrival)
	               ? BPF_CORE_READ(task, sched_info.last_arrival)
	               : 0;
}

/* Also finds `registers_offset`, by trying each place until it shows our own read() call. */
static __always_inline void measure_ourselves(void)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	void *stack = BPF_CORE_READ(self, stack);

	calibrate = false;
	own_arrival = last_arrival(self);
	own_level = BPF_CORE_READ(self, thread_pid, level);
	for (int i = 0; i < REGISTER_PLACES && !registers_offset; i++) {
		__u32 offset = registers_place(i);
		struct pt_regs registers;

		if (!bpf_probe_read_kernel(&registers, sizeof(registers), stack + offset) &&
		    call_number(&registers) == CALL_READ && is_64_bit(&registers))
			registers_offset = offset;
	}
}

static __always_inline int number_at(struct pid *pid, __u64 level)
{
	struct upid *upid = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	                    level * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(upid, nr);
}

/* Returns 0 if the task's process is outside our PID namespace. */
static __always_inline int visible_pid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);

	return BPF_CORE_READ(pid, level) < own_level ? 0 : number_at(pid, own_level);
}

static __always_inline void read_ids(struct task_struct *task, struct task_record *record)
{
	struct pid *own, *leader;
	__u32 level = task->thread_pid->level;

	record->ns_tid = record->tid = task->pid;
	record->ns_pid = record->pid = task->tgid;
	record->parent = task->real_parent->tgid;
	if (task->ptrace)
		record->tracer = visible_pid(BPF_CORE_READ(task, parent));
	if (!level)
		return;
	own = BPF_CORE_READ(task, thread_pid);
	leader = BPF_CORE_READ(task, group_leader, thread_pid);
	record->ns_tid = number_at(own, level);
	record->ns_pid = number_at(leader, level);
	record->namespace_depth = level - own_level;
	if (!own_level)
		return;
	record->tid = number_at(own, own_level);
	record->pid = number_at(leader, own_level);
	record->parent = visible_pid(BPF_CORE_READ(task, real_parent));
}

static __always_inline enum task_state read_state(struct task_struct *task, struct task_record *record)
{
	__u32 state;

	if (bpf_core_field_exists(task->__state))
		state = task->__state;
	else
		state = BPF_CORE_READ((struct task_struct___5_13 *)task, state);
	record->is_frozen = (state & STATE_FROZEN) != 0;
	record->is_killable = (state & STATE_WAKE_KILL) != 0;
	if (task->exit_state)
		return TASK_IS_DEAD;
	if (state & (STATE_STOPPED_OR_TRACED | STATE_FROZEN))
		return TASK_IS_STOPPED;
	/* Before Linux 6.1, the freezer of cgroup v1 keeps a thread in D state. */
	if (state && !(task->flags & TASK_FLAG_KERNEL) && task->flags & FLAG_FROZEN) {
		record->is_frozen = true;
		return TASK_IS_STOPPED;
	}
	/* An idle thread, mostly the kernel's own, sleeps uninterruptibly too, but waits only for work. */
	if (state & STATE_PARKED_OR_IDLE)
		return TASK_IS_WAITING;
	return !state ? TASK_IS_RUNNING : state & STATE_INTERRUPTIBLE ? TASK_IS_WAITING : TASK_IS_BLOCKED;
}

static __always_inline bool has_timeout(struct task_struct *task, __u32 fd, bool for_sending)
{
	struct file *file = file_at(BPF_CORE_READ(task, files), fd);
	struct socket *socket;

	if ((BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE) != FILE_TYPE_SOCKET)
		return false;
	socket = BPF_CORE_READ(file, private_data);
	return (for_sending ? BPF_CORE_READ(socket, sk, sk_sndtimeo)
	                    : BPF_CORE_READ(socket, sk, sk_rcvtimeo)) != NO_TIMEOUT;
}

/* Whether SO_RCVTIMEO or SO_SNDTIMEO will end the call. */
static __always_inline bool has_socket_timeout(struct task_struct *task, const struct pt_regs *call)
{
	if (is_32_bit(call))
		return (call_number(call) == CALL_READ_32 || call_number(call) == CALL_WRITE_32) &&
		       has_timeout(task, first_argument_32(call), call_number(call) == CALL_WRITE_32);
	switch (call_number(call)) {
	case CALL_READ:
	case CALL_READV:
	case CALL_PREADV2:
	case CALL_RECVFROM:
	case CALL_RECVMSG:
	case CALL_RECVMMSG:
	case CALL_ACCEPT:
	case CALL_ACCEPT4:
		return has_timeout(task, call_argument(call, 0), false);
	case CALL_WRITE:
	case CALL_WRITEV:
	case CALL_PWRITEV2:
	case CALL_SENDTO:
	case CALL_SENDMSG:
	case CALL_SENDMMSG:
	case CALL_SENDFILE:
	case CALL_CONNECT:
		return has_timeout(task, call_argument(call, 0), true);
	case CALL_SPLICE:
		return has_timeout(task, call_argument(call, 0), false) ||
		       has_timeout(task, call_argument(call, 2), true);
	default:
		return false;
	}
}

static __always_inline bool is_in_freezer(struct task_struct *task)
{
	return bpf_core_field_exists(task->frozen) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
}

static __always_inline void read_registers(struct task_struct *task, struct task_record *record)
{
	struct pt_regs from;

	if (!registers_offset ||
	    bpf_probe_read_kernel(&from, sizeof(from), BPF_CORE_READ(task, stack) + registers_offset))
		return;
	registers_in_dwarf_order(record->registers, &from);
	record->registers_known = (1ULL << USER_REGISTERS) - 1;
	record->is_32_bit = is_32_bit(&from);
	/* A freezer has caught it outside any system call. */
	if (call_number(&from) < 0 && record->state != TASK_IS_STOPPED && is_in_freezer(task)) {
		record->state = TASK_IS_STOPPED;
		record->is_frozen = true;
	}
	if (record->is_frozen && call_number(&from) < 0)
		record->syscall = forgotten_call(&from);
	if ((record->state == TASK_IS_STOPPED && !record->is_frozen) || call_number(&from) < 0)
		return;
	/* The thread is asleep although its system call has returned. It is ending, or the kernel holds it
	 * back on its way out, as for a memory limit; or else a freezer holds it. */
	if (call_has_returned(&from)) {
		if ((record->state == TASK_IS_BLOCKED || record->flags & TASK_FLAGS_ENDING) &&
		    !record->is_frozen && !is_in_freezer(task))
			return;
		record->state = TASK_IS_STOPPED;
		record->is_frozen |= is_in_freezer(task);
		if (!record->is_frozen)
			return;
	}
	record->syscall = call_number(&from);
	record->has_socket_timeout = has_socket_timeout(task, &from);
}

static __always_inline void read_user_state(struct task_struct *task, struct task_record *record)
{
	if (record->state != TASK_IS_RUNNING && record->state != TASK_IS_DEAD)
		read_registers(task, record);
	record->files = (__u64)BPF_CORE_READ(task, files);
	if (record->tid == record->pid) {
		struct signal_struct *signal = BPF_CORE_READ(task, signal);

		record->table_size = BPF_CORE_READ(task, files, fdt, max_fds);
		record->is_subreaper = BPF_CORE_READ_BITFIELD_PROBED(signal, is_child_subreaper);
		read_timers(signal, record);
	}
}

SEC("iter/task")
int list_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct task_record *record = &draft;

	if (calibrate)
		measure_ourselves();
	if (!task)
		return 0;
	__builtin_memset(record, 0, sizeof(*record));
	record->syscall = -1;
	record->task = (__u64)task;
	record->flags = task->flags;
	record->start = task->start_boottime;
	record->execs = task->self_exec_id;
	record->switches = task->nvcsw + task->nivcsw;
	record->last_arrival = last_arrival(task);
	record->state = read_state(task, record);
	if (record->state == TASK_IS_BLOCKED)
		record->in_iowait = BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
	bpf_core_read(record->name, sizeof(record->name), &task->comm);
	read_ids(task, record);
	if (!(record->flags & TASK_FLAG_KERNEL))
		read_user_state(task, record);
	bpf_seq_write(context->meta->seq, record, sizeof(*record));
	return 0;
}

/* Never attached: user space runs it on demand. Its arguments are a task_record's
 * `files` and a descriptor. */
SEC("raw_tp")
int count_references(__u64 *arguments)
{
	struct files_struct *files = (void *)arguments[0];
	struct file *file = file_at(files, arguments[1]);
	struct pipe_inode_info *pipe = BPF_CORE_READ(file, private_data);
	bool is_pipe = (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE) == FILE_TYPE_PIPE;

	open_file.address = (__u64)file;
	if (bpf_core_field_exists(file->f_count))
		open_file.references = BPF_CORE_READ(file, f_count.counter);
	else
		open_file.references = BPF_CORE_READ((struct file___6_13 *)file, f_ref.refcnt.counter) + 1;
	open_file.readers = is_pipe ? BPF_CORE_READ(pipe, readers) : 0;
	open_file.writers = is_pipe ? BPF_CORE_READ(pipe, writers) : 0;
	open_file.never_written = open_file.never_read = false;
	/* Since Linux 5.5 the head and the tail count the buffers that were ever filled and emptied. */
	if (is_pipe && bpf_core_field_exists(pipe->head)) {
		open_file.never_written = !BPF_CORE_READ(pipe, head);
		open_file.never_read = !BPF_CORE_READ(pipe, tail) && !BPF_CORE_READ(pipe, bufs, offset);
	}
	open_file.table_users = BPF_CORE_READ(files, count.counter);
	return 0;
}
