#include "collect/collect.h"

#include "base/clock.h"
#include "base/guard.h"
#include "base/log.h"
#include "collect/fact_reader.h"
#include "model/process_facts.h"

#define AS_DECLARATION(id, name, ...) extern const struct fact_reader name##_fact_reader;
FACT_KIND_TABLE(AS_DECLARATION)

#define AS_READER(id, name, ...) [NEED_##id] = &name##_fact_reader,
const struct fact_reader *const fact_readers[NEED_KINDS] = {FACT_KIND_TABLE(AS_READER)};

void fact_read(struct process_reader *reader, const struct need *need)
{
	void *holder = process_fact_holder(reader->process, need);
	unsigned timeouts = guard_timeouts();
	int r;

	if (!holder || fact_in(holder, need->kind)->state != FACT_UNASKED)
		return;
	r = fact_readers[need->kind]->read(reader, need, holder);
	/* A reader may carry on after one of its reads timed out, such as that of a stack page. Its result is
	 * then incomplete, so the fact fails. */
	if (r >= 0 && guard_timeouts() != timeouts)
		r = -ETIMEDOUT;
	*fact_in(holder, need->kind) = process_reader_note_result(reader, r);
}

/* Sorts by process, so that each process is opened only once. */
static int compare_needs(const void *left, const void *right)
{
	const struct need *a = left, *b = right;

	return compare_ints(&a->pid, &b->pid) ?: need_has(a->kind, READ_LAST) - need_has(b->kind, READ_LAST) ?: (int)a->kind - (int)b->kind ?: compare_ints(&a->tid, &b->tid);
}

static void read_processes(struct collector *collector, struct snapshot *snapshot, const need_vec *needs,
                           nsec_t deadline)
{
	struct process_reader *reader = &collector->reader;

	if (collector->reader_look != snapshot->origin.now)
		process_reader_close(reader);
	collector->reader_look = snapshot->origin.now;
	target_forget_pages(&reader->target);
	vec_foreach(need, needs) {
		struct process *process =
			fact_readers[need->kind]->read ? snapshot_find_process(snapshot, need->pid) : NULL;

		if (!process || clock_now() >= deadline)
			continue;
		if (process != reader->process) {
			process_reader_close(reader);
			*reader = process_reader_open(collector, process);
		}
		fact_read(reader, need);
	}
}

static void take_samples(struct collector *collector, struct snapshot *snapshot, const need_vec *needs,
                         enum need_kind kind)
{
	cleanup(arena_free) struct arena arena = {};
	need_vec of_kind = {};

	vec_foreach(need, needs)
		if (need->kind == kind)
			vec_push(&arena, &of_kind, *need);
	if (!(collector->unreadable & NEED_BIT(kind)))
		fact_readers[kind]->sample(collector, snapshot, &of_kind);
}

/* Returns whether any of the needs is for such a fact. */
static bool take_first_samples(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	bool any = false;

	vec_foreach(need, needs)
		any |= need_has(need->kind, READ_FIRST);
	for (enum need_kind kind = 0; any && kind < NEED_KINDS; kind++)
		if (need_has(kind, READ_FIRST))
			take_samples(collector, snapshot, needs, kind);
	return any;
}

static void fail_unreadable(const struct collector *collector, struct snapshot *snapshot, need_vec *needs)
{
	size_t kept = 0;

	vec_foreach(need, needs) {
		bool is_unreadable = collector->unreadable & NEED_BIT(need->kind);
		struct process *process = is_unreadable ? snapshot_find_process(snapshot, need->pid) : NULL;
		void *holder = process ? process_fact_holder(process, need) : NULL;

		if (holder) {
			log_debug("the back end lacks the %s of pid %d", fact_kinds[need->kind].name,
			          need->pid);
			*fact_in(holder, need->kind) = (struct fact){FACT_FAILED, ENODATA};
		}
		if (!is_unreadable)
			needs->items[kept++] = *need;
	}
	needs->count = kept;
}

void collect(struct collector *collector, struct snapshot *snapshot, need_vec *needs, nsec_t deadline)
{
	collector->snapshot = snapshot;
	collector->deadline = deadline;
	fail_unreadable(collector, snapshot, needs);
	if (take_first_samples(collector, snapshot, needs))
		return;
	vec_sort(needs, compare_needs);
	read_processes(collector, snapshot, needs, deadline);
	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++)
		if (fact_readers[kind]->sample && clock_now() < deadline)
			take_samples(collector, snapshot, needs, kind);
	/* Query the managers last, so that one that does not answer cannot use up the time for
	 * reading processes. */
	vec_foreach(need, needs)
		if (fact_readers[need->kind]->ask && clock_now() < deadline)
			fact_readers[need->kind]->ask(collector, snapshot, need, deadline);
}

void collect_end_scan(struct collector *collector)
{
	vec_foreach(connection, &collector->connections) {
		if (connection->manager_pid == 1)
			collector->system_manager_failures =
				connection->error ? collector->system_manager_failures + 1 : 0;
		sd_bus_close_unref(connection->bus);
	}
	memset(&collector->connections, 0, sizeof(collector->connections));
	arena_free(&collector->arena);
	process_reader_close(&collector->reader);
	networks_forget(&collector->networks);
	kernel_sources_end_scan(&collector->kernel);
	unwinder_flush();
}
