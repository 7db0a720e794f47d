#include "collect/process/language_waits.h"

#include "base/clock.h"
#include "collect/waits/wait_reader.h"
#include "runtime/language.h"

enum {
	MOST_TRIES = 5,
	MOST_PAUSES = 50, /* of a millisecond, for a waiter to get a CPU and go back to sleep */
	MOST_SIGHTINGS = 512
};

struct holder {
	int tid;
	uint64_t switches;
	bool is_still;
};

typedef VEC(struct holder) holder_vec;

struct sighting {
	uint64_t wait; /* a hash */
	nsec_t since;
};

struct sightings {
	size_t count;
	struct sighting items[MOST_SIGHTINGS]; /* by hash */
};

static bool is_blocked(const struct process *process, const struct language_threads *threads, int tid)
{
	const struct language_thread *known = language_threads_find(&threads->threads, tid);
	const struct thread *thread = process_find_thread(process, tid);

	return thread && (wait_is_indefinite(&thread->wait) || (known && known->wait.retries));
}

static holder_vec list_blocked_holders(struct arena *arena, const struct process *process,
                                       const struct language_threads *threads)
{
	const struct thread *in_gil = process_find_thread(process, threads->gil_holder);
	holder_vec holders = {};

	/* The look may have caught every waiter for the GIL awake. */
	if (in_gil && wait_is_indefinite(&in_gil->wait) && process->threads.count > 1)
		vec_push(arena, &holders, (struct holder){.tid = in_gil->tid});
	vec_foreach(known, &threads->threads)
		if (known->wait.retries && known->wait.holders.count &&
		    is_blocked(process, threads, known->wait.holders.items[0]))
			vec_push(arena, &holders, (struct holder){.tid = known->wait.holders.items[0]});
	vec_sort_unique(&holders, compare_ints);
	return holders;
}

static int count_switches(struct process_reader *reader, holder_vec *holders, bool again)
{
	vec_foreach(holder, holders) {
		uint64_t switches = 0;
		int r = target_count_switches(&reader->target, holder->tid, &switches);

		if (r < 0 && !target_is_gone(r))
			return r;
		holder->is_still = r == 0 && (!again || (holder->is_still && switches == holder->switches));
		holder->switches = switches;
	}
	return 0;
}

static int sample_wait(struct process_reader *reader, struct thread *thread, int *pauses)
{
	for (;; clock_sleep(MSEC)) {
		struct task_record record = *thread->record;
		int r;

		record.state = TASK_IS_WAITING;
		r = target_read_syscall(&reader->target, thread->tid, &record);
		thread->wait = r < 0 ? NO_WAIT : wait_decode(reader->target.backend->arch, &record);
		if (r < 0 || record.state != TASK_IS_RUNNING || ++*pauses >= MOST_PAUSES)
			return target_is_gone(r) ? 0 : r;
	}
}

/* Only its futex shows that a thread waits for the GIL, so that is read anew too. */
static int sample_gil_waiters(struct process_reader *reader, const struct language_threads *threads,
                              struct process *copy)
{
	int pauses = 0, r = 0;

	vec_foreach(known, &threads->threads) {
		struct thread *thread = process_find_thread(copy, known->tid);

		if (r == 0 && threads->gil_holder && thread &&
		    (known->wait.retries || thread->state == THREAD_RUNNING))
			r = sample_wait(reader, thread, &pauses);
	}
	return r;
}

/* Returns whether all are confirmed. An owner counts as gone only if both readings say so, since a collector
 * may have moved what the first was reading. */
static bool mark_confirmed(struct language_threads *threads, const struct language_threads *before,
                           const holder_vec *holders)
{
	bool all = true;

	vec_foreach(known, &threads->threads) {
		const struct language_thread *earlier = language_threads_find(&before->threads, known->tid);
		struct language_wait *wait = &known->wait;
		const struct holder *holder = wait->retries && wait->holders.count && holders->items
		                                      ? bsearch(wait->holders.items, holders->items,
		                                                holders->count, sizeof(*holder), compare_ints)
		                                      : NULL;

		wait->is_confirmed = holder && holder->is_still;
		all &= !holder || holder->is_still;
		if (wait->holder_is_gone && !(earlier && earlier->wait.holder_is_gone)) {
			wait->holder_is_gone = false;
			wait->basis = HOLDER_UNKNOWN;
		}
	}
	return all;
}

static bool has_lost_holder(const struct language_threads *threads)
{
	vec_foreach(known, &threads->threads)
		if (known->wait.holder_is_gone)
			return true;
	return false;
}

int language_waits_confirm(struct process_reader *reader, struct language_threads *threads)
{
	cleanup(arena_free) struct arena scratch = {};
	struct process copy = *reader->process;
	holder_vec holders = list_blocked_holders(&scratch, &copy, threads);

	if (!holders.count && !has_lost_holder(threads))
		return 0;
	copy.threads.items =
		arena_copy(&scratch, copy.threads.items, copy.threads.count * sizeof(struct thread));
	for (int tries = 0; tries < MOST_TRIES; tries++, clock_sleep(MSEC)) {
		struct language_threads before = *threads;
		int r = count_switches(reader, &holders, false)
		                ?: sample_gil_waiters(reader, &before, &copy)
		                ?: language_read_threads(&reader->target, &copy, FIRST_GOROUTINE_ID, &reader->process->arena, threads)
		                ?: count_switches(reader, &holders, true);

		if (r < 0 || mark_confirmed(threads, &before, &holders))
			return r;
	}
	return 0;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return (a->wait > b->wait) - (a->wait < b->wait);
}

/* A busy reader is found at the same place every time, so a wait for input is not dated by that. */
static bool is_dated_by_sighting(const struct language_thread *known)
{
	return known->wait.retries || (known->tid >= FIRST_GOROUTINE_ID &&
	                               (known->wait.kind == ON_LOCK || known->wait.kind == ON_OUTPUT));
}

static void sight(struct language_thread *known, const struct sightings *old, struct sightings *new,
                  nsec_t now)
{
	struct language_wait *wait = &known->wait;
	const uint64_t key[] = {known->goroutine ?: known->tid, wait->address, wait->instance, wait->number,
	                        stack_hash(&known->stack)};
	struct sighting sighting = {hash_bytes(key, sizeof(key)), wait->since ?: now};
	const struct sighting *earlier =
		old ? bsearch(&sighting, old->items, old->count, sizeof(sighting), compare_sightings) : NULL;

	wait->since = sighting.since = MIN(sighting.since, earlier ? earlier->since : now);
	if (new->count < MOST_SIGHTINGS)
		new->items[new->count++] = sighting;
}

/* Go's monitor thread keeps waking from timed sleeps, but runs no goroutine. */
static nsec_t goroutines_last_ran(const struct process *process)
{
	nsec_t last = 0;

	vec_foreach(thread, &process->threads) {
		const struct language_thread *known = process_language_thread(process, thread);

		if (!known || known->goroutine || !wait_will_time_out(&thread->wait) ||
		    wait_has(&thread->wait, POLLS))
			last = MAX(last, thread->since);
	}
	return last;
}

void language_waits_date(struct process *process, nsec_t now)
{
	cleanup(arena_free) struct arena scratch = {};
	language_thread_vec *threads = &process->language_threads.threads;
	nsec_t last_ran = process->language.language == LANGUAGE_GO ? goroutines_last_ran(process) : 0;
	nsec_t started = process->start - (clock_read(CLOCK_BOOTTIME) - clock_now());
	struct sightings *new = arena_new(&scratch, struct sightings);
	struct table holders = {};

	vec_foreach(known, threads) {
		nsec_t *since = &known->wait.since;

		/* Go's own date is on another clock in a time namespace. */
		if (*since > now || *since < started)
			*since = 0;
		if (known->tid >= FIRST_GOROUTINE_ID)
			*since = MIN(*since ?: now, last_ran ?: now);
		vec_foreach(holder, &known->wait.holders)
			table_set_number(&scratch, &holders, *holder, known);
	}
	/* Only a holder can be in a cycle, so those come first. */
	for (int wanted = 1; wanted >= 0; wanted--)
		vec_foreach(known, threads)
			if (is_dated_by_sighting(known) && !!table_get_number(&holders, known->tid) == wanted)
				sight(known, process->language.sightings, new, now);
	qsort(new->items, new->count, sizeof(*new->items), compare_sightings);
	if (new->count && !process->language.sightings)
		process->language.sightings = arena_new(&process->image_arena, struct sightings);
	if (process->language.sightings)
		*process->language.sightings = *new;
}
