/* Uprobes on ptmalloc's initialisation and on the functions with which fork() takes and releases malloc's
 * locks. A healthy fork is only noted in a map: a record goes to user space only if it may
 * explain a leaked lock. A tracepoint adds how a process ended, if it had run an unlock without its lock. */
#include "exiting_task.h"
#include "pids.h"

#include "libc_record.h"
#include "registers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	DEEPEST_ANCESTRY = 24,
	/* A probe at a function's entry reads the flag before the function does. If the flag changes in
	 * between, a leak looks healthy. That can happen only just after an initialisation in a threaded
	 * process, so this many forks after one are always reported. */
	FORKS_REPORTED_AFTER_INIT = 16,
	MOST_TELLING_AT_ONCE = 1024
};

/* What a site's program passes to sender(), which sends the record. */
struct sighting {
	enum libc_site site;
	struct libc_reading reading;
	struct libc_reading lock;
	__u64 lock_site;
};

/* This object is loaded once for each libc build, and all the copies share these maps. */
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
} forks_to_report SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LIBC_STATE_ENTRIES);
	__type(key, struct process_key);
	__type(value, int);
} followed SEC(".maps");

/* The processes that have reported an unpaired unlock, each with its count of execs at that time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, LIBC_STATE_ENTRIES);
	__type(key, __u32);
	__type(value, __u64);
} exits_to_report SEC(".maps");

/* Sightings on their way to sender(). Keyed by thread and not by CPU, since a probe can be preempted. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_TELLING_AT_ONCE);
	__type(key, __u32);
	__type(value, struct sighting);
} unsent SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} to_sender SEC(".maps");

struct libc_addresses libc; /* set between loading and attaching */
const volatile bool report_all;
const volatile bool only_followed;

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* At a site that is a branch on the flag, takes the value from the processor's flags: memory may already hold
 * a newer value than the one that the branch will use. */
static __always_inline bool read_flag(const struct pt_regs *registers, enum libc_site site, const char *bias,
                                      int *ret)
{
	if (!libc.branches_on_flag[site])
		return !bpf_probe_read_user(ret, libc.three_state ? sizeof(int) : 1, bias + libc.flag);
	*ret = processor_flags(registers) & FLAG_ZERO       ? 0
	       : processor_flags(registers) & FLAG_NEGATIVE ? -1
	                                                    : 1;
	return true;
}

/* A probe cannot fault a page in, and after each fork the pages are being copied, so a read can fail. A value
 * that cannot be read is assumed to be what a healthy fork would have. */
static __always_inline struct libc_reading read_state(const struct pt_regs *registers, enum libc_site site)
{
	struct libc_reading reading = {.time = bpf_ktime_get_ns()};
	const char *bias = (const char *)(instruction_pointer(registers) - libc.sites[site]);
	bool unlocks = site >= SITE_UNLOCK;
	bool has_flag = read_flag(registers, site, bias, &reading.flag);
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

static __always_inline void identify(struct libc_thread *thread)
{
	struct task_struct *task = current_task(), *leader = BPF_CORE_READ(task, group_leader);

	thread->pid = visible_tid(leader);
	thread->tid = visible_tid(task);
	thread->start = BPF_CORE_READ(leader, start_boottime);
	thread->execs = BPF_CORE_READ(task, self_exec_id);
	bpf_core_read(thread->program, sizeof(thread->program), &leader->comm);
}

static __always_inline bool is_unpaired_unlock(struct libc_reading reading)
{
	return !reading.lock_word && reading.flag >= 1;
}

static __always_inline void send_record(const struct pt_regs *registers, const struct sighting *sighting)
{
	struct libc_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	struct pt_regs copy;

	if (!record) {
		count_lost();
		return;
	}
	record->site = sighting->site;
	identify(&record->thread);
	record->reading = sighting->reading;
	record->lock = sighting->lock;
	record->lock_site = sighting->lock_site;
	if (sighting->site == SITE_UNLOCK && is_unpaired_unlock(sighting->reading))
		bpf_map_update_elem(&exits_to_report, &(__u32){bpf_get_current_pid_tgid() >> 32},
		                    &(__u64){record->thread.execs}, BPF_ANY);
	bpf_probe_read_kernel(&copy, sizeof(copy), registers);
	registers_in_dwarf_order(record->registers, &copy);
	record->stack_size = 0;
	for (__u64 at = 0; at < sizeof(record->stack); at += STACK_PIECE) {
		if (bpf_probe_read_user(record->stack + at, STACK_PIECE, (const void *)(copy.sp + at)))
			break;
		record->stack_size = at + STACK_PIECE;
	}
	bpf_ringbuf_submit(record, 0);
}

/* Sends a record. The sites of all builds tail-call this program, so the verifier checks
 * its code only once. */
SEC("uprobe")
int sender(struct pt_regs *registers)
{
	__u32 tid = bpf_get_current_pid_tgid();
	const struct sighting *sighting = bpf_map_lookup_elem(&unsent, &tid);

	if (sighting && is_in_scope())
		send_record(registers, sighting);
	bpf_map_delete_elem(&unsent, &tid);
	return 0;
}

/* Reports a sighting by a tail call to sender(), so it returns only if that fails. */
static __always_inline int tell(struct pt_regs *registers, enum libc_site site, struct libc_reading reading,
                                struct libc_reading lock)
{
	__u32 tid = bpf_get_current_pid_tgid();
	struct sighting sighting;

	__builtin_memset(&sighting, 0, sizeof(sighting));
	sighting.site = site;
	sighting.reading = reading;
	sighting.lock = lock;
	sighting.lock_site = instruction_pointer(registers) - libc.sites[site] + libc.sites[SITE_LOCK];
	if (!bpf_map_update_elem(&unsent, &tid, &sighting, BPF_ANY))
		bpf_tail_call(registers, &to_sender, 0);
	count_lost();
	return 0;
}

/* Whether the unlock function returns early with the lock held, or runs although the lock is free. */
static __always_inline bool is_odd_unlock(struct libc_reading reading)
{
	return (reading.lock_word && reading.skipped) || is_unpaired_unlock(reading);
}

SEC("uprobe")
int init_done(struct pt_regs *registers)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	bool among_threads = BPF_CORE_READ(current_task(), signal, nr_threads) > 1;

	if (among_threads)
		bpf_map_update_elem(&forks_to_report, &pid, &(int){FORKS_REPORTED_AFTER_INIT}, BPF_ANY);
	if (among_threads || report_all)
		return tell(registers, SITE_INIT_DONE, read_state(registers, SITE_INIT_DONE),
		            (struct libc_reading){});
	return 0;
}

SEC("uprobe")
int lock(struct pt_regs *registers)
{
	struct libc_reading reading = read_state(registers, SITE_LOCK), *kept;
	__u32 tid = bpf_get_current_pid_tgid();

	if (report_all)
		return tell(registers, SITE_LOCK, reading, (struct libc_reading){});
	kept = bpf_map_lookup_elem(&lock_of_thread, &tid);
	if (kept)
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
	int *budget = bpf_map_lookup_elem(&forks_to_report, &(__u32){ids >> 32});
	bool soon_after_init = budget && *budget > 0;

	kept = bpf_map_lookup_elem(&lock_of_thread, &(__u32){ids});
	if (kept) {
		taken = *kept;
		kept->time = 0;
	}
	if (soon_after_init)
		--*budget;
	if (report_all || soon_after_init || is_odd_unlock(reading))
		return tell(registers, SITE_UNLOCK, reading, taken);
	return 0;
}

/* A child initialises its locks afresh, so the only harmful case is that it skips this
 * while they are held. */
SEC("uprobe")
int unlock_child(struct pt_regs *registers)
{
	struct libc_reading reading = read_state(registers, SITE_UNLOCK_CHILD);

	if (report_all || (reading.flag < 1 && reading.lock_word))
		return tell(registers, SITE_UNLOCK_CHILD, reading, (struct libc_reading){});
	return 0;
}

/* Only the last thread's exit is the end of its process. Two threads can both see that none is left, and then
 * the one that deletes the entry reports it. */
SEC("raw_tp/sched_process_exit")
int process_exit(__u64 *arguments)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	const __u64 *execs = bpf_map_lookup_elem(&exits_to_report, &pid);
	struct task_struct *task = current_task();
	struct libc_exit_record record = {};
	struct signal_struct___exiting *group;
	bool same_program;

	if (!execs)
		return 0;
	group = (void *)BPF_CORE_READ(task, signal);
	same_program = *execs == BPF_CORE_READ(task, self_exec_id);
	if (BPF_CORE_READ(group, live.counter) || bpf_map_delete_elem(&exits_to_report, &pid) ||
	    !same_program)
		return 0;
	identify(&record.thread);
	record.time = bpf_ktime_get_ns();
	record.status = BPF_CORE_READ(group, group_exit_code)
	                        ?: BPF_CORE_READ((struct task_struct___exiting *)task, exit_code);
	if (bpf_ringbuf_output(&records, &record, sizeof(record), 0))
		count_lost();
	return 0;
}
