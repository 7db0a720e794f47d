/* Entry uprobes on ptmalloc's initialisation and on fork's lock functions. A healthy fork is only remembered;
 * nothing leaves the kernel unless it may explain a leak. */
#include "pids.h"

#include "libc_record.h"
#include "registers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	DEEPEST_ANCESTRY = 24,
	/* The flag can change between our read and the function's, so a leak can look healthy. It can only
	 * happen just after an initialisation among threads. */
	FORKS_TOLD_AFTER_INIT = 16
};

/* All objects share these maps. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, LIBC_RING_BYTES);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} lost SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LIBC_STATE_ENTRIES);
	__type(key, __u32);
	__type(value, struct libc_reading);
} lock_of_thread SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LIBC_STATE_ENTRIES);
	__type(key, __u32);
	__type(value, int);
} forks_to_tell SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LIBC_STATE_ENTRIES);
	__type(key, struct process_key);
	__type(value, int);
} followed SEC(".maps");

const volatile struct libc_addresses libc;
const volatile bool tell_all;
const volatile bool only_followed;

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* A probe cannot fault a page in, and after each fork the pages are being copied. What cannot be read is
 * taken to be as in a healthy fork. */
static __always_inline struct libc_reading read_state(const struct pt_regs *registers, enum libc_site site)
{
	struct libc_reading reading = {.time = bpf_ktime_get_ns()};
	const char *bias = (const char *)(registers->ip - libc.sites[site]);
	bool unlocks = site >= SITE_UNLOCK;
	bool has_flag =
		!bpf_probe_read_user(&reading.flag, libc.three_state ? sizeof(int) : 1, bias + libc.flag);
	bool has_word = !bpf_probe_read_user(&reading.lock_word, sizeof(int), bias + libc.list_lock);
	int depth;

	if (!has_flag)
		reading.flag = !unlocks || !has_word || reading.lock_word;
	if (!has_word)
		reading.lock_word = unlocks && reading.flag >= 1;
	reading.skipped = site != SITE_INIT_DONE && reading.flag < 1;
	if (site == SITE_UNLOCK && libc.fork_depth &&
	    !bpf_probe_read_user(&depth, sizeof(depth), bias + libc.fork_depth))
		reading.skipped |= depth != 1;
	return reading;
}

static __always_inline bool is_in_scope(void)
{
	struct task_struct *task = current_task();

	if (!only_followed)
		return visible_tid(task);
	for (int depth = 0; depth < DEEPEST_ANCESTRY; depth++) {
		struct task_struct *leader = BPF_CORE_READ(task, group_leader);
		struct process_key key = {visible_tid(leader),
		                          BPF_CORE_READ(leader, start_boottime) / PROCESS_KEY_UNIT};

		if (!key.pid)
			return false;
		if (bpf_map_lookup_elem(&followed, &key))
			return true;
		task = BPF_CORE_READ(leader, real_parent);
	}
	return false;
}

static __always_inline void count_lost(void)
{
	__u64 *count = bpf_map_lookup_elem(&lost, &(__u32){0});

	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline void tell(const struct pt_regs *registers, enum libc_site site,
                                 struct libc_reading reading, struct libc_reading lock)
{
	struct task_struct *task = current_task(), *leader = BPF_CORE_READ(task, group_leader);
	struct libc_record *record;
	struct pt_regs copy;

	if (!is_in_scope())
		return;
	record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	if (!record) {
		count_lost();
		return;
	}
	record->site = site;
	record->pid = visible_tid(leader);
	record->tid = visible_tid(task);
	record->start = BPF_CORE_READ(leader, start_boottime);
	record->execs = BPF_CORE_READ(task, self_exec_id);
	record->reading = reading;
	record->lock = lock;
	bpf_core_read(record->program, sizeof(record->program), &leader->comm);
	bpf_probe_read_kernel(&copy, sizeof(copy), registers);
	registers_in_dwarf_order(record->registers, &copy);
	record->lock_site = copy.ip - libc.sites[site] + libc.sites[SITE_LOCK];
	record->stack_size = 0;
	for (__u64 at = 0; at < sizeof(record->stack); at += STACK_PIECE) {
		if (bpf_probe_read_user(record->stack + at, STACK_PIECE, (const void *)(copy.sp + at)))
			break;
		record->stack_size = at + STACK_PIECE;
	}
	bpf_ringbuf_submit(record, 0);
}

/* It returns early with the lock held, or goes to work with the lock free. */
static __always_inline bool is_odd_unlock(struct libc_reading reading)
{
	return reading.lock_word ? reading.skipped : reading.flag >= 1;
}

SEC("uprobe")
int init_done(struct pt_regs *registers)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	bool among_threads = BPF_CORE_READ(current_task(), signal, nr_threads) > 1;

	if (among_threads)
		bpf_map_update_elem(&forks_to_tell, &pid, &(int){FORKS_TOLD_AFTER_INIT}, BPF_ANY);
	if (among_threads || tell_all)
		tell(registers, SITE_INIT_DONE, read_state(registers, SITE_INIT_DONE),
		     (struct libc_reading){});
	return 0;
}

SEC("uprobe")
int lock(struct pt_regs *registers)
{
	struct libc_reading reading = read_state(registers, SITE_LOCK), *kept;
	__u32 tid = bpf_get_current_pid_tgid();

	if (tell_all)
		tell(registers, SITE_LOCK, reading, (struct libc_reading){});
	else if ((kept = bpf_map_lookup_elem(&lock_of_thread, &tid)))
		*kept = reading;
	else
		bpf_map_update_elem(&lock_of_thread, &tid, &reading, BPF_ANY);
	return 0;
}

SEC("uprobe")
int unlock(struct pt_regs *registers)
{
	struct libc_reading reading = read_state(registers, SITE_UNLOCK), taken = {}, *kept;
	__u64 ids = bpf_get_current_pid_tgid();
	int *budget = bpf_map_lookup_elem(&forks_to_tell, &(__u32){ids >> 32});
	bool soon_after_init = budget && *budget > 0;

	kept = bpf_map_lookup_elem(&lock_of_thread, &(__u32){ids});
	if (kept) {
		taken = *kept;
		kept->time = 0;
	}
	if (soon_after_init)
		--*budget;
	if (tell_all || soon_after_init || is_odd_unlock(reading))
		tell(registers, SITE_UNLOCK, reading, taken);
	return 0;
}

/* A child sets its locks up afresh, so only skipping that does harm. */
SEC("uprobe")
int unlock_child(struct pt_regs *registers)
{
	struct libc_reading reading = read_state(registers, SITE_UNLOCK_CHILD);

	if (tell_all || (reading.flag < 1 && reading.lock_word))
		tell(registers, SITE_UNLOCK_CHILD, reading, (struct libc_reading){});
	return 0;
}
