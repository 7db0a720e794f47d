#include "collect/collect.h"

#include "base/clock.h"
#include "collect/process/process_reader.h"

static int compare_needs(const void *left, const void *right)
{
	const struct need *a = left, *b = right;

	/* Managers last, so that one that does not answer costs the processes nothing. */
	return need_is_of_manager(a) - need_is_of_manager(b) ?: compare_ints(&a->pid, &b->pid) ?: (int)a->kind - (int)b->kind;
}

static void collect_from_thread(struct process_reader *reader, struct thread *thread, const struct need *need)
{
	struct awaited *awaited =
		need->which < thread->awaited.count ? &thread->awaited.items[need->which] : NULL;

	if (need->kind == NEED_STACK)
		process_reader_read_once(reader, thread->stack_fact, stack_read(reader, thread));
	else if (need->kind == NEED_SOURCES)
		process_reader_read_once(reader, thread->sources_fact, stack_sources_read(reader, thread));
	else if (need->kind == NEED_AWAITED)
		process_reader_read_once(reader, thread->awaited_fact, awaited_read(reader, thread));
	else if (need->kind == NEED_PEER && awaited)
		process_reader_read_once(reader, awaited->peer.fact,
		                         peer_read(reader, awaited, &thread->arena));
}

static void collect_from_process(struct collector *collector, struct process_reader *reader,
                                 const struct need *need)
{
	struct process *process = reader->process;
	struct thread *thread = process_find_thread(process, need->tid);
	bool has_bpf = collector->counter.iterator;
	struct lock_words *lock;

	switch (need->kind) {
	case NEED_IDENTITY:
		process_reader_read_once(reader, process->identity.fact, identity_read(reader));
		break;
	case NEED_LIBC:
		process_reader_read_once(reader, process->libc.fact,
		                         process_libc_read(reader, &collector->libcs));
		break;
	case NEED_SIGNALS:
		process_reader_read_once(reader, process->signals.fact, signals_read(reader, has_bpf));
		break;
	case NEED_DESCRIPTORS:
		process_reader_read_once(reader, process->descriptors.fact,
		                         descriptors_read(reader, has_bpf));
		break;
	case NEED_KNOWN_DESCRIPTORS:
		process_reader_read_once(reader, process->descriptors.recheck_fact,
		                         known_descriptors_read(reader));
		break;
	case NEED_REFERENCE_COUNTS:
		process_reader_read_once(reader, process->descriptors.counts_fact,
		                         reference_counts_read(reader, &collector->counter));
		break;
	case NEED_BUS_CLIENT:
		process_reader_read_once(reader, process->client.fact, bus_client_read(reader));
		break;
	case NEED_LOCK:
	case NEED_LOCK_NAME:
		lock = process_add_lock(process, need->which);
		process_reader_read_once(reader, lock->fact, lock_words_read(reader, thread, lock));
		if (need->kind == NEED_LOCK_NAME)
			process_reader_read_once(reader, lock->variable_fact, lock_name_read(reader, lock));
		break;
	default:
		if (thread)
			collect_from_thread(reader, thread, need);
	}
}

void collect(struct collector *collector, struct snapshot *snapshot, need_vec *needs, nsec_t deadline)
{
	struct process_reader *reader = &collector->reader;
	cleanup(arena_free) struct arena arena = {};
	VEC(struct process *) forkers = {};

	if (collector->reader_look != snapshot->origin.now)
		process_reader_close(reader);
	collector->reader_look = snapshot->origin.now;
	vec_sort(needs, compare_needs);
	vec_foreach(need, needs) {
		struct process *process =
			need_is_of_manager(need) ? NULL : snapshot_find_process(snapshot, need->pid);

		if (!process || clock_now() >= deadline)
			continue;
		if (process != reader->process) {
			process_reader_close(reader);
			*reader = process_reader_open(process);
		}
		if (need->kind != NEED_FORK_LOCKS)
			collect_from_process(collector, reader, need);
		else if (!forkers.count || forkers.items[forkers.count - 1] != process)
			vec_push(&arena, &forkers, process);
	}
	fork_locks_read(forkers.items, forkers.count);
	if (clock_now() < deadline)
		steady_waits_read(snapshot, needs);
	vec_foreach(need, needs)
		if (need_is_of_manager(need) && clock_now() < deadline)
			collect_from_manager(collector, snapshot, need, deadline);
}

void collect_rest(struct collector *collector)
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
	unwinder_flush();
}
