/* Chooses what is saved: the processes that the verdict rests on, without the memory words that may be
 * their private data. */
#include "evidence/codec.h"
#include "model/connection.h"

#define vec_unshare(arena, vec)                                                                \
	((vec)->items = arena_copy(arena, (vec)->items, (vec)->count * sizeof(*(vec)->items)), \
	 (vec)->capacity = (vec)->count)

/* Zeroes the futex values that could be private data. A lock word that differs from what its waiter expects
 * may lie in memory that was freed and reused; analysis needs only that it differs, and no waiter of a lock
 * expects 0. The value of an idle wait can be anything, and is needed only if it could be that of a
 * pthread_once() in progress. */
static struct process without_data(struct arena *arena, const struct process *process)
{
	struct process copy = *process;

	vec_unshare(arena, &copy.threads);
	vec_unshare(arena, &copy.locks);
	vec_foreach(lock, &copy.locks)
		lock->word = 0;
	vec_foreach(thread, &copy.threads) {
		struct wait *wait = thread->moved && !wait_is_on_futex(&thread->wait) ? &thread->left_wait
		                                                                      : &thread->wait;
		struct futex_wait *futex = wait_is_on_futex(wait) ? &wait->futex : NULL;
		const struct lock_words *lock = futex ? process_find_lock(process, futex->address) : NULL;

		if (futex && wait->kind == WAIT_IDLE && !futex_may_be_for_once(futex))
			futex->expected = 0;
		else if (lock && (futex->inherits || lock->word == (uint32_t)futex->expected))
			process_find_lock(&copy, futex->address)->word = lock->word;
	}
	return copy;
}

static void note_socket(struct arena *arena, struct table *sockets, const struct awaited *awaited)
{
	if (!awaited_has_peer(awaited))
		return;
	table_set_number(arena, sockets, awaited->descriptor.inode, sockets);
	table_set_number(arena, sockets, awaited->peer.inode, sockets);
}

static void note_awaited_sockets(struct arena *arena, struct table *sockets, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		vec_foreach(awaited, &thread->awaited)
			note_socket(arena, sockets, awaited);
	vec_foreach(goroutine, &process->goroutines)
		vec_foreach(awaited, &goroutine->awaited)
			note_socket(arena, sockets, awaited);
	vec_foreach(activity, &process->activities.of_threads)
		vec_foreach(call, &activity->calls)
			vec_foreach(awaited, &call->awaited)
				note_socket(arena, sockets, awaited);
}

/* A server can hold a hundred thousand sockets that no wait leads to. Each process keeps its first, since
 * analysis also asks whether it has any. */
static void drop_unawaited_sockets(struct arena *arena, struct snapshot *excerpt)
{
	struct table sockets = {};

	vec_foreach(process, &excerpt->processes)
		note_awaited_sockets(arena, &sockets, process);
	vec_foreach(process, &excerpt->processes) {
		__typeof__(process->descriptors.held) kept = {};
		size_t seen = 0;

		vec_foreach(held, &process->descriptors.held)
			if (held->kind != DESCRIPTOR_SOCKET || !seen++ ||
			    table_get_number(&sockets, held->inode))
				vec_push(arena, &kept, *held);
		process->descriptors.held = kept;
	}
}

struct snapshot snapshot_excerpt(const struct snapshot *snapshot, const int_vec *pids, struct arena *arena)
{
	struct snapshot excerpt = *snapshot;
	struct table wanted = {};

	memset(&excerpt.processes, 0, sizeof(excerpt.processes));
	memset(&excerpt.kernel_threads, 0, sizeof(excerpt.kernel_threads));
	for (size_t i = 0; pids && i < pids->count; i++)
		table_set_number(arena, &wanted, pids->items[i], &wanted);
	vec_foreach(process, &snapshot->processes) {
		if (!pids || table_get_number(&wanted, process->pid))
			vec_push(arena, &excerpt.processes, without_data(arena, process));
		else
			excerpt.omits_unsearched |= !process_is_searched(process);
	}
	vec_foreach(thread, &snapshot->kernel_threads)
		if (!pids || table_get_number(&wanted, thread->tid))
			vec_push(arena, &excerpt.kernel_threads, *thread);
	drop_unawaited_sockets(arena, &excerpt);
	return excerpt;
}
