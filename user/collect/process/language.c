/* Which language a process runs, and what that language's runtime knows of its threads. */
#include "collect/process/language.h"

#include "base/clock.h"
#include "collect/fact_reader.h"
#include "collect/process/language_waits.h"
#include "runtime/language.h"

/* A program can load an interpreter at any time, but mostly does so early. */
#define LATEST_SEARCH HOUR
#define SHORTEST_PAUSE SECOND
#define LONGEST_PAUSE MINUTE
enum {
	PAUSE_FACTOR = 2000 /* so all readings together take 0.05% of a core */
};

static int read_language(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct process *process = reader->process;

	process->language.sought_at = clock_read(CLOCK_BOOTTIME);
	return language_find(&reader->target, process, &process->image_arena, &process->language);
}

static struct wait wait_of_goroutine(const struct language_wait *known)
{
	static const enum wait_kind kinds[LANGUAGE_WAIT_KINDS] = {[ON_TIMER] = WAIT_SLEEP,
	                                                          [ON_INPUT] = WAIT_READ,
	                                                          [ON_OUTPUT] = WAIT_WRITE,
	                                                          [ON_CLIENTS] = WAIT_ACCEPT,
	                                                          [ON_CONNECTION] = WAIT_CONNECT};
	struct wait wait = {kinds[known->kind] ?: WAIT_IDLE,
	                    .deadline.form = known->times_out ? DEADLINE_UNKNOWN : DEADLINE_NONE};

	if (wait.kind == WAIT_IDLE)
		wait.futex.address = known->address;
	else
		wait.fd = known->number;
	return wait;
}

/* A goroutine has no registers and no stack of the kernel's, so only its descriptor is left to be read. */
static void add_goroutine(struct process *process, const struct language_thread *known, nsec_t now)
{
	struct thread goroutine = {known->tid,
	                           .state = known->is_runnable ? THREAD_RUNNING : THREAD_ASLEEP,
	                           .start = process->start,
	                           .since = known->wait.since ?: now,
	                           .since_is_lower_bound = true,
	                           .wait = known->is_runnable ? NO_WAIT : wait_of_goroutine(&known->wait)};

	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++)
		if (fact_kinds[kind].holder == HELD_BY_thread)
			fact_in(&goroutine, kind)->state = FACT_GONE;
	goroutine.awaited_fact.state = wait_has(&goroutine.wait, NAMES_FILES) ? FACT_UNASKED : FACT_KNOWN;
	vec_push(&process->arena, &process->goroutines, goroutine);
}

static int read_threads(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct collector *collector = reader->collector;
	struct process *process = reader->process;
	struct language_threads *result = &process->language_threads;
	nsec_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	int first_id = FIRST_GOROUTINE_ID + collector->goroutines, r;

	if (!process->language.layout)
		return -ESRCH;
	r = language_read_threads(&reader->target, process, first_id, &process->arena, result)
	            ?: language_waits_confirm(reader, result);
	process->language.read_at = clock_now();
	process->language.cost = clock_read(CLOCK_PROCESS_CPUTIME_ID) - began;
	if (r < 0) {
		*result = (struct language_threads){};
		return r;
	}
	language_waits_date(process, collector->reader_look);
	vec_foreach(known, &result->threads)
		if (known->tid >= FIRST_GOROUTINE_ID) {
			add_goroutine(process, known, collector->reader_look);
			collector->goroutines = (known->tid + 1 - FIRST_GOROUTINE_ID) % (INT32_MAX / 2);
		}
	return 0;
}

const struct fact_reader language_fact_reader = {.read = read_language};
const struct fact_reader language_threads_fact_reader = {.read = read_threads};

/* It is looked for again each time that the process has grown four times as old. */
static bool is_worth_seeking_again(const struct process *process, nsec_t now)
{
	const struct process_language *language = &process->language;
	nsec_t age = language->sought_at - process->start;

	return language->fact.state == FACT_GONE ||
	       (language->fact.state == FACT_KNOWN && !language->language && age < LATEST_SEARCH &&
	        now - process->start > 4 * age);
}

void language_schedule(struct snapshot *snapshot)
{
	nsec_t now = snapshot->origin.now, cost = 0, pause;

	vec_foreach(process, &snapshot->processes)
		cost += process->language.cost;
	pause = MIN(MAX(PAUSE_FACTOR * cost, SHORTEST_PAUSE), LONGEST_PAUSE);
	vec_foreach(process, &snapshot->processes) {
		struct process_language *language = &process->language;

		if (is_worth_seeking_again(process, now + snapshot->suspended))
			fact_forget(process, NEED_LANGUAGE);
		language->is_deferred = snapshot->settle && language->read_at &&
		                        now < language->read_at + pause && now >= language->suspect_until;
	}
}

void language_defer_none(struct snapshot *snapshot)
{
	vec_foreach(process, &snapshot->processes)
		process->language.is_deferred = false;
}

void language_note_suspects(struct snapshot *snapshot, const int_vec *pids)
{
	vec_foreach(pid, pids) {
		struct process *process = snapshot_find_process(snapshot, *pid);

		if (process)
			process->language.suspect_until =
				snapshot->origin.now + snapshot->min_age + 10 * SECOND;
	}
}
