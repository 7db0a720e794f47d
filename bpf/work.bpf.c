/* Counts what the processes of a few jobs get done: the files that they change, the data that they receive,
 * and how their commands end. /proc cannot tell a write to a file from a line for the log, and never sees a
 * short command. No system call is traced, and no process's memory is read. */
#include "exiting_task.h"
#include "pids.h"

#include "work_record.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	TYPE_OF_FILE = 0170000,
	REGULAR_FILE = 0100000
};

struct inode___written {
	struct {
		int counter;
	} i_writecount;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_METERED_PROCESSES);
	__type(key, int);
	__type(value, struct metered_process);
} metered SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_WORK_COUNTS);
	__type(key, struct work_key);
	__type(value, __u64);
} counts SEC(".maps");

/* A map was full, so some work may have gone uncounted. */
__u64 lost;

static __always_inline struct metered_process *current_process(void)
{
	int pid = visible_pid((void *)bpf_get_current_task());

	return bpf_map_lookup_elem(&metered, &pid);
}

static __always_inline void count(struct work_key *key)
{
	__u64 *total;

	bpf_map_update_elem(&counts, key, &(__u64){0}, BPF_NOEXIST);
	total = bpf_map_lookup_elem(&counts, key);
	__sync_fetch_and_add(total ?: &lost, 1);
}

SEC("raw_tp/sched_process_fork")
int follow_fork(__u64 *arguments)
{
	struct metered_process *parent = current_process();
	int pid = visible_pid((void *)arguments[1]);

	if (parent && pid == visible_tid((void *)arguments[1]) &&
	    bpf_map_update_elem(&metered, &pid, &(struct metered_process){.meter = parent->meter}, BPF_ANY))
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int count_command(__u64 *arguments)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct metered_process *process = current_process();
	struct work_key key = {};
	int pid = visible_pid(task);

	if (!process || pid != visible_tid(task))
		return 0;
	key.meter = process->meter;
	key.event = BPF_CORE_READ((struct task_struct___exiting *)task, exit_code) ? WORK_COMMAND_FAILED
	                                                                           : WORK_COMMAND_SUCCEEDED;
	bpf_get_current_comm(key.program, sizeof(key.program));
	count(&key);
	bpf_map_delete_elem(&metered, &pid);
	return 0;
}

static __always_inline int count_data(const struct metered_process *process)
{
	struct work_key key = {.event = WORK_DATA};

	if (!process)
		return 0;
	key.meter = process->meter;
	count(&key);
	return 0;
}

/* A new access time makes an inode dirty too, so only a file that is open for writing counts. */
SEC("raw_tp/writeback_mark_inode_dirty")
int count_write(__u64 *arguments)
{
	struct inode *inode = (void *)arguments[0];

	if ((BPF_CORE_READ(inode, i_mode) & TYPE_OF_FILE) != REGULAR_FILE ||
	    BPF_CORE_READ((struct inode___written *)inode, i_writecount.counter) <= 0)
		return 0;
	return count_data(current_process());
}

/* These changes have no tracepoint. And a file in memory is not made dirty by a write that follows its
 * creation or truncation within one tick of the clock. */
#define COUNT_CALLS_OF(hook)                                                \
	SEC("kprobe/security_inode_" #hook) int count_##hook(void *context) \
	{                                                                   \
		return count_data(current_process());                       \
	}

COUNT_CALLS_OF(create)
COUNT_CALLS_OF(setattr)
COUNT_CALLS_OF(rename)
COUNT_CALLS_OF(unlink)

SEC("raw_tp/skb_copy_datagram_iovec")
int count_receipt(__u64 *arguments)
{
	struct metered_process *process = current_process();

	return process && process->is_lasting ? count_data(process) : 0;
}
