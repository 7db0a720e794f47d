/* A thread that runs signal handlers wakes too often for two looks to agree, so it is sampled many times. Its
 * wait is *steady* if the thread is never seen asleep in another wait, and neither its lock nor its process's
 * I/O counters change. */
#include "base/clock.h"
#include "collect/fact_reader.h"
#include "collect/waits/wait_reader.h"
#include "runtime/runtime.h"
#include "target/live/proc_text.h"

/* The pause between rounds. FEWEST_ROUNDS of them last at least twice LONGEST_TICK_INTERVAL. */
#define SPACING MSEC
enum {
	FEWEST_ROUNDS = 50,
	MOST_ROUNDS = 250,
	FEWEST_SIGHTINGS = 25,
	LONGEST_RUN = 25,
	/* The first rounds read only the lock. A busy lock changes hands during them, and one read serves all
	 * of its waiters. */
	LOCK_ONLY_ROUNDS = 2
};

struct sampler {
	struct process *process;
	struct thread *thread;
	bool has_bytes;
	int sightings;
	int run; /* rounds in a row in which it was on a CPU, or waiting for one */
};

struct round {
	struct arena arena;
	int number;
	struct table locks; /* the result for each lock that was read in this round */
};

static bool same_words(const struct lock_words *a, const struct lock_words *b)
{
	return a->word == b->word && a->mutex_owner == b->mutex_owner && a->stream_owner == b->stream_owner &&
	       a->rwlock_writer == b->rwlock_writer && a->joined == b->joined;
}

/* Compares the lock with the words in the snapshot, so that analysis uses the very words that were
 * seen not to change. */
static int read_lock_again(struct process_reader *reader, const struct thread *thread)
{
	struct lock_words *known = process_add_lock(reader->process, thread->wait.futex.address);
	struct lock_words now = {.fact.state = FACT_KNOWN, .address = known->address};
	int r = runtime_of(reader->process)->read_lock(&reader->target, reader->process, thread, &now);

	if (r == 0 && known->fact.state == FACT_UNASKED)
		*known = now;
	return r ?: same_words(known, &now) ? 0 : -ESRCH;
}

static int check_lock(struct round *round, struct process_reader *reader, const struct thread *thread)
{
	const uint64_t key[] = {reader->target.pid, thread->wait.futex.address};
	const int *result = table_get(&round->locks, key, sizeof(key));

	if (!result) {
		result = arena_copy(&round->arena, &(int){read_lock_again(reader, thread)}, sizeof(int));
		table_set(&round->arena, &round->locks, key, sizeof(key), (void *)result);
	}
	return *result;
}

static int check_io(struct process_reader *reader, struct sampler *sampler)
{
	struct thread *thread = sampler->thread;
	uint64_t bytes;
	char *text;
	int r = target_read_file(&reader->target, "io", &reader->arena, &text, NULL);

	if (r < 0)
		return r;
	bytes = proc_number(text, "rchar:", 10) + proc_number(text, "wchar:", 10);
	if (bytes != thread->bytes_moved && sampler->has_bytes)
		return -ESRCH;
	/* The process has done I/O since the last scan, so the wait is a new one. */
	if (bytes != thread->bytes_moved)
		thread->waiting_since = 0;
	thread->bytes_moved = bytes;
	sampler->has_bytes = true;
	return 0;
}

/* A thread that the look caught in its handler has neither a wait nor registers yet. */
static int check_wait(struct process_reader *reader, struct sampler *sampler)
{
	struct thread *thread = sampler->thread;
	struct task_record record = *thread->record;
	struct wait wait;
	int r;

	record.state = TASK_IS_WAITING;
	record.is_frozen = false;
	r = target_read_syscall(&reader->target, thread->tid, &record);
	if (r < 0)
		return r;
	if (record.state == TASK_IS_RUNNING)
		return ++sampler->run > LONGEST_RUN ? -ESRCH : 0;
	wait = wait_decode(reader->target.backend->arch, &record);
	if (!wait_is_indefinite(&thread->wait))
		thread->wait = wait;
	if (!wait_is_same(&wait, &thread->wait) || !wait_is_indefinite(&wait))
		return -ESRCH;
	if (!thread->record->registers_known)
		thread->record = arena_copy(&thread->arena, &record, sizeof(record));
	sampler->run = 0;
	sampler->sightings++;
	return 0;
}

static void conclude(struct thread *thread, struct fact fact)
{
	thread->steady_fact = fact;
	if (fact.state != FACT_KNOWN) {
		thread->waiting_since = 0;
		if (thread->state == THREAD_RUNNING)
			thread->wait = NO_WAIT;
		return;
	}
	thread->state = THREAD_ASLEEP;
	thread->since = thread->waiting_since = thread->waiting_since ?: thread->since;
	thread->since_is_lower_bound = true;
}

/* Returns whether another sample is needed. */
static bool sample(struct collector *collector, struct round *round, struct sampler *sampler)
{
	cleanup(process_reader_close) struct process_reader reader =
		process_reader_open(collector, sampler->process);
	struct thread *thread = sampler->thread;
	bool on_futex = wait_is_on_futex(&thread->wait), is_done;
	int r = on_futex                            ? check_lock(round, &reader, thread)
	        : wait_is_indefinite(&thread->wait) ? check_io(&reader, sampler)
	                                            : 0;

	if (r == 0 && (!on_futex || round->number >= LOCK_ONLY_ROUNDS))
		r = check_wait(&reader, sampler);
	is_done = round->number >= FEWEST_ROUNDS && sampler->sightings >= FEWEST_SIGHTINGS;
	if (r == 0 && !is_done && round->number < MOST_ROUNDS)
		return true;
	conclude(thread, process_reader_note_result(&reader, r ?: is_done ? 0 : -ESRCH));
	return false;
}

static void sample_waits(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	cleanup(arena_free) struct arena arena = {};
	VEC(struct sampler) samplers = {};

	vec_foreach(need, needs) {
		struct process *process = snapshot_find_process(snapshot, need->pid);
		struct thread *thread = process_find_thread(process, need->tid);

		if (!thread || thread->steady_fact.state)
			continue;
		/* Mark the fact now, so that a duplicate need is skipped. */
		thread->steady_fact.state = FACT_GONE;
		vec_push(&arena, &samplers, (struct sampler){process, .thread = thread});
	}
	for (int number = 0; samplers.count; number++) {
		struct round round = {.number = number};
		size_t kept = 0;

		vec_foreach(sampler, &samplers)
			if (sample(collector, &round, sampler))
				samplers.items[kept++] = *sampler;
		samplers.count = kept;
		arena_free(&round.arena);
		if (kept)
			clock_sleep(SPACING);
	}
}

const struct fact_reader steady_wait_fact_reader = {.sample = sample_waits};
