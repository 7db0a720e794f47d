#include "collect/look.h"

#include "base/clock.h"
#include "collect/waits/wait_reader.h"
#include "model/process_facts.h"

#define LONGEST_RETRY_PAUSE MINUTE

struct merge {
	struct arena arena;
	const struct arch *arch;
	enum look look;
	nsec_t now;
	nsec_t previous; /* when the last look was taken */
	nsec_t arrival_offset;
};

static int compare_records(const void *left, const void *right)
{
	const struct task_record *a = left, *b = right;

	return compare_ints(&a->pid, &b->pid) ?: compare_ints(&a->tid, &b->tid);
}

static void sort_records(struct task_list *list)
{
	for (size_t i = 1; i < list->count; i++)
		if (compare_records(&list->records[i - 1], &list->records[i]) >= 0) {
			list->count = sort_unique(list->records, list->count, sizeof(*list->records),
			                          compare_records);
			return;
		}
}

static int compare_timers(const void *left, const void *right)
{
	const struct timer_record *a = left, *b = right;

	return compare_ints(&a->pid, &b->pid) ?: compare_ints(&a->id, &b->id);
}

/* The BPF iterator may list a process's timers twice, so duplicates are removed. */
static void add_timers(struct merge *merge, const struct task_list *list, const struct snapshot *snapshot)
{
	struct timer_record *records =
		arena_copy(&merge->arena, list->timers, list->timer_count * sizeof(*records));
	size_t count = sort_unique(records, list->timer_count, sizeof(*records), compare_timers);

	for (const struct timer_record *record = records; record < records + count; record++) {
		struct process *process = snapshot_find_process(snapshot, record->pid);

		if (process)
			vec_push(&merge->arena, &process->timers,
			         (struct timer){record->id, MAX(record->at, 0), record->interval,
			                        record->interval});
	}
}

static void fill_thread(const struct merge *merge, const struct task_record *record, struct thread *thread)
{
	static const enum thread_state states[] = {[TASK_IS_RUNNING] = THREAD_RUNNING,
	                                           [TASK_IS_WAITING] = THREAD_ASLEEP,
	                                           [TASK_IS_BLOCKED] = THREAD_ASLEEP,
	                                           [TASK_IS_STOPPED] = THREAD_STOPPED,
	                                           [TASK_IS_DEAD] = THREAD_DEAD};

	thread->tid = record->tid;
	thread->ns_tid = record->ns_tid;
	memcpy(thread->name, record->name, sizeof(thread->name) - 1);
	thread->state = states[record->state];
	thread->start = start_time_round(record->start);
	thread->switches = record->switches;
	thread->wait = wait_decode(merge->arch, record);
	thread->is_killable = record->is_killable;
	thread->tracer = record->tracer;
	thread->record = record;
	thread->since_is_lower_bound = !record->last_arrival;
	thread->since = merge->now;
	if (record->last_arrival && thread->state != THREAD_RUNNING)
		thread->since = MIN((nsec_t)record->last_arrival + merge->arrival_offset, merge->now);
}

/* Whether a thread that woke may only have run a signal handler, and so is worth sampling. For a lock or a
 * join, the futex word shows any progress. Other waits look the same in each iteration of a healthy loop, so
 * they are sampled only if a fast timer is known to keep waking the thread. */
static bool may_resume_after_handlers(const struct process *process, const struct wait *wait)
{
	if (process->signals.fact.state && !signals_caught_asynchronously(&process->signals))
		return false;
	return wait_is_indefinite(wait) &&
	       (wait->kind == WAIT_LOCK || wait->kind == WAIT_JOIN || process_ticks(process));
}

/* For a thread that has run since the last scan, and so starts without its old facts. */
static void renew_thread(const struct merge *merge, const struct process *process, struct thread *thread,
                         const struct thread *old, bool same)
{
	/* The kernel records when the thread got a CPU, which is long ago if it then ran without a break. It
	 * has run since the previous look, so its wait cannot be older than that. */
	thread->since = MAX(thread->since, old->moved ? old->since : merge->previous);
	if (thread->state == THREAD_RUNNING && old->steady_fact.state == FACT_KNOWN) {
		thread->wait = old->wait;
		thread->woke = true;
	} else if (!same || !may_resume_after_handlers(process, &old->wait)) {
		return;
	}
	thread->waiting_since = old->waiting_since ?: merge->previous;
	thread->bytes_moved = old->bytes_moved;
}

static void mark_moved(const struct merge *merge, struct thread *thread)
{
	if (!thread->moved)
		thread->left_wait = thread->wait;
	thread->moved = true;
	thread->since = merge->now;
	thread->wait = NO_WAIT;
}

/* For a thread that has run since the first look of this scan. */
static void merge_woken_thread(const struct merge *merge, const struct process *process,
                               struct thread *thread, bool same)
{
	/* Nothing checked whether it ran while its stack was read. */
	if (thread->wait.kind != WAIT_LOCK && thread_is_parked(thread, merge->previous))
		thread->stack.complete = false;
	/* systemd wakes its clients at every change on the host, and they go straight back to their wait. */
	if (same && (process->client.jobs.count || process->client.units.count))
		return;
	if ((same || thread->state == THREAD_RUNNING) && may_resume_after_handlers(process, &thread->wait)) {
		thread->woke = true;
		thread->state = THREAD_ASLEEP;
		return;
	}
	mark_moved(merge, thread);
}

/* `process` is as the last look left it, or NULL if it is new. Returns whether the thread has run. */
static bool merge_thread(const struct merge *merge, const struct process *process, struct thread *thread,
                         struct thread *old)
{
	const struct task_record *record = thread->record;
	enum thread_state state = thread->state;
	bool same, parked;

	if (!old) {
		if (merge->look == LOOK_AGAIN)
			mark_moved(merge, thread);
		return true;
	}
	same = old->start == thread->start && wait_is_same(&old->wait, &thread->wait);
	parked = same && !old->moved && old->switches == thread->switches && old->state == thread->state &&
	         thread->state != THREAD_RUNNING;
	if (!parked && merge->look == LOOK_FIRST) {
		renew_thread(merge, process, thread, old, same);
		return true;
	}
	*thread = *old;
	thread->record = record;
	thread->state = state;
	thread->tracer = record->tracer;
	old->arena = (struct arena){};
	if (!parked)
		merge_woken_thread(merge, process, thread, same);
	else if (merge->look == LOOK_FIRST)
		thread->woke = false;
	return !parked;
}

static void fill_process(const struct task_record *records, size_t count, struct process *process)
{
	const struct task_record *leader = records;

	for (size_t i = 0; i < count; i++) {
		if (records[i].tid == records[i].pid)
			leader = &records[i];
		if (records[i].registers_known)
			process->is_32_bit = records[i].is_32_bit;
	}
	process->pid = leader->pid;
	process->ns_pid = leader->ns_pid;
	process->parent = leader->parent;
	process->namespace_depth = leader->namespace_depth;
	memcpy(process->name, leader->name, sizeof(process->name) - 1);
	process->start = start_time_round(leader->start);
	process->execs = leader->execs;
	process->forked = leader->flags & TASK_FLAG_FORKED;
	process->is_subreaper = leader->is_subreaper;
	process->table_size = (int)leader->table_size;
	process->alarm = (struct timer){0, leader->alarm_at, leader->alarm_interval, leader->alarm_interval};
	memset(&process->timers, 0, sizeof(process->timers));
	process->has_unread_timers = leader->has_unread_timers;
}

/* Retries failed facts at doubling intervals. Facts are otherwise read again only after the process runs,
 * which a hung one never does, so one slow disk read would hide it for good. */
static void retry_failures(struct process *process, nsec_t now)
{
	if (!process->retry_at) {
		process->retry_pause = MIN(MAX(2 * process->retry_pause, SECOND), LONGEST_RETRY_PAUSE);
		process->retry_at = now + process->retry_pause;
	} else if (process->retry_at <= now) {
		process->retry_at = 0;
		process_forget_failures(process);
	}
}

/* Most processes have the same threads as at the last look, so the same index is tried before a search. */
static struct thread *find_old_thread(const struct process *old, size_t index, int tid)
{
	if (index < old->threads.count && old->threads.items[index].tid == tid)
		return &old->threads.items[index];
	return process_find_thread(old, tid);
}

static void merge_process(struct merge *merge, const struct task_record *records, size_t count,
                          struct process *process, struct process *old)
{
	bool ran;

	fill_process(records, count, process);
	if (old && old->start != process->start)
		old = NULL;
	if (old && (old->execs != process->execs || old->forked != process->forked)) {
		process->in_scope = old->in_scope;
		old = NULL;
	}
	if (old) {
		*process = *old;
		old->arena = old->image_arena = old->known_arena = (struct arena){};
		fill_process(records, count, process);
	}
	ran = !old || old->ran || old->threads.count != count;
	process->threads.items = arena_array(&merge->arena, struct thread, count);
	process->threads.count = process->threads.capacity = count;
	for (size_t i = 0; i < count; i++) {
		fill_thread(merge, &records[i], &process->threads.items[i]);
		ran |= merge_thread(merge, old, &process->threads.items[i],
		                    old ? find_old_thread(old, i, records[i].tid) : NULL);
	}
	process->ran = ran && merge->look == LOOK_AGAIN;
	if (process->last_error && merge->look == LOOK_FIRST)
		retry_failures(process, merge->now);
	if (merge->look == LOOK_AGAIN)
		return;
	process_forget(process, ran ? FOR_ONE_SCAN | UNTIL_PROCESS_RUNS : FOR_ONE_SCAN);
	/* The process was read in mid-exec, or before its loader had mapped libc, so read it again. */
	if (ran && (process->identity.fact.state == FACT_GONE || process->libc.fact.state == FACT_GONE))
		process_forget(process, UNTIL_EXEC);
}

static bool is_kernel_thread(const struct task_record *record)
{
	return record->flags & TASK_FLAG_KERNEL;
}

static void merge_kernel_threads(struct merge *merge, const struct task_list *list, struct snapshot *snapshot)
{
	static const struct process no_process;
	__typeof__(snapshot->kernel_threads) threads = {};

	for (size_t i = 0; i < list->count; i++)
		threads.capacity += is_kernel_thread(&list->records[i]);
	threads.items = arena_array(&merge->arena, struct thread, threads.capacity);
	for (size_t i = 0; i < list->count; i++) {
		struct thread *thread = &threads.items[threads.count];

		if (!is_kernel_thread(&list->records[i]))
			continue;
		fill_thread(merge, &list->records[i], thread);
		merge_thread(merge, &no_process, thread, snapshot_find_kernel_thread(snapshot, thread->tid));
		threads.count++;
	}
	vec_foreach(old, &snapshot->kernel_threads)
		arena_free(&old->arena);
	snapshot->kernel_threads = threads;
}

static void forget_kernel_view(struct snapshot *snapshot)
{
	struct process kernel = {
		.threads = {snapshot->kernel_threads.items, snapshot->kernel_threads.count, 0}};

	vec_foreach(process, &snapshot->processes)
		process_forget(process, WITH_KERNEL_VIEW);
	process_forget(&kernel, WITH_KERNEL_VIEW);
	arena_free(&snapshot->kernel.arena);
	snapshot->kernel = (struct kernel_view){};
}

void look_merge(struct snapshot *snapshot, const struct arch *arch, struct task_list *list, enum look look)
{
	struct merge merge = {.arch = arch,
	                      .look = look,
	                      .now = list->taken_at ?: clock_now(),
	                      .previous = snapshot->origin.now,
	                      .arrival_offset = list->arrival_offset};
	__typeof__(snapshot->processes) processes = {};

	if (look == LOOK_FIRST && snapshot->kernel.waits.count)
		forget_kernel_view(snapshot);
	sort_records(list);
	for (size_t i = 0; i < list->count; i++)
		processes.capacity += !is_kernel_thread(&list->records[i]) &&
		                      (!i || list->records[i].pid != list->records[i - 1].pid ||
		                       is_kernel_thread(&list->records[i - 1]));
	processes.items = arena_array(&merge.arena, struct process, processes.capacity);
	for (size_t first = 0, end = 0; first < list->count; first = end) {
		int pid = list->records[first].pid;

		if (is_kernel_thread(&list->records[end++]))
			continue;
		while (end < list->count && list->records[end].pid == pid &&
		       !is_kernel_thread(&list->records[end]))
			end++;
		merge_process(&merge, &list->records[first], end - first, &processes.items[processes.count++],
		              snapshot_find_process(snapshot, pid));
	}
	merge_kernel_threads(&merge, list, snapshot);
	vec_foreach(process, &snapshot->processes)
		process_free(process);
	arena_free(&snapshot->arena);
	snapshot->processes = processes;
	add_timers(&merge, list, snapshot);
	snapshot->arena = merge.arena;
	snapshot->origin.now = merge.now;
}
