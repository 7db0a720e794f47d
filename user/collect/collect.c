#include "collect/collect.h"

#include "base/clock.h"
#include "collect/process/process_reader.h"

static int compare_needs(const void *left, const void *right)
{
	const struct need *a = left, *b = right;

	/* Managers last, so that one that does not answer costs the processes nothing. */
	return need_is_of_manager(a) - need_is_of_manager(b) ?: compare_ints(&a->pid, &b->pid) ?: (int)a->kind - (int)b->kind;
}

static void collect_from_thread(struct subject *subject, struct thread *thread, const struct need *need)
{
	struct awaited *awaited =
		need->which < thread->awaited.count ? &thread->awaited.items[need->which] : NULL;

	if (need->kind == NEED_STACK)
		subject_read_once(subject, thread->stack_fact, stack_read(subject, thread));
	else if (need->kind == NEED_SOURCES)
		subject_read_once(subject, thread->sources_fact, stack_sources_read(subject, thread));
	else if (need->kind == NEED_AWAITED)
		subject_read_once(subject, thread->awaited_fact, awaited_read(subject, thread));
	else if (need->kind == NEED_PEER && awaited)
		subject_read_once(subject, awaited->peer.fact, peer_read(subject, awaited, &thread->arena));
}

static void collect_from_process(struct collector *collector, struct subject *subject,
                                 const struct need *need)
{
	struct process *process = subject->process;
	struct thread *thread = process_find_thread(process, need->tid);
	bool has_bpf = collector->counter.iterator;
	struct lock_words *lock;

	switch (need->kind) {
	case NEED_IDENTITY:
		subject_read_once(subject, process->identity.fact, identity_read(subject));
		break;
	case NEED_LIBC:
		subject_read_once(subject, process->libc.fact, process_libc_read(subject, &collector->libcs));
		break;
	case NEED_SIGNALS:
		subject_read_once(subject, process->signals.fact, signals_read(subject, has_bpf));
		break;
	case NEED_DESCRIPTORS:
		subject_read_once(subject, process->descriptors.fact, descriptors_read(subject, has_bpf));
		break;
	case NEED_KNOWN_DESCRIPTORS:
		subject_read_once(subject, process->descriptors.recheck_fact,
		                  known_descriptors_read(subject));
		break;
	case NEED_REFERENCE_COUNTS:
		subject_read_once(subject, process->descriptors.counts_fact,
		                  reference_counts_read(subject, &collector->counter));
		break;
	case NEED_BUS_CLIENT:
		subject_read_once(subject, process->client.fact, bus_client_read(subject));
		break;
	case NEED_LOCK:
	case NEED_LOCK_NAME:
		lock = process_add_lock(process, need->which);
		subject_read_once(subject, lock->fact, lock_words_read(subject, thread, lock));
		if (need->kind == NEED_LOCK_NAME)
			subject_read_once(subject, lock->variable_fact, lock_name_read(subject, lock));
		break;
	default:
		if (thread)
			collect_from_thread(subject, thread, need);
	}
}

void collect(struct collector *collector, struct snapshot *snapshot, need_vec *needs, nsec_t deadline)
{
	struct subject *subject = &collector->subject;
	cleanup(arena_free) struct arena arena = {};
	VEC(struct process *) forkers = {};

	if (collector->subject_look != snapshot->origin.now)
		subject_release(subject);
	collector->subject_look = snapshot->origin.now;
	vec_sort(needs, compare_needs);
	vec_foreach(need, needs) {
		struct process *process =
			need_is_of_manager(need) ? NULL : snapshot_find_process(snapshot, need->pid);

		if (!process || clock_now() >= deadline)
			continue;
		if (process != subject->process) {
			subject_release(subject);
			*subject = subject_of(process);
		}
		if (need->kind != NEED_FORK_LOCKS)
			collect_from_process(collector, subject, need);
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
	subject_release(&collector->subject);
	unwinder_flush();
}
