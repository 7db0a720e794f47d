/* Observes threads that run or keep waking: all of them together, and no longer than it takes to see what
 * they keep doing. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "collect/observe/guessed_lock.h"
#include "collect/observe/repeated_calls.h"
#include "collect/observe/stack_samples.h"

#define SHORTEST_OBSERVATION (200 * MSEC)
#define SPACING (4 * MSEC)
/* What is left of the scan's time is shared with the reading of what the observation leads to. */
enum {
	SHARE_OF_SCAN = 2,
	MOST_SUBJECTS = 256
};

/* Those that run come first, and then those that ran last. */
static int compare_liveliness(const void *left, const void *right)
{
	const struct thread *a = ((const struct subject *)left)->thread;
	const struct thread *b = ((const struct subject *)right)->thread;

	return (b->state == THREAD_RUNNING) - (a->state == THREAD_RUNNING)
	               ?: wait_is_indefinite(&a->wait) - wait_is_indefinite(&b->wait)
	               ?: (b->since > a->since) - (b->since < a->since);
}

static int compare_ids(const void *left, const void *right)
{
	const struct subject *a = left, *b = right;

	return compare_ints(&a->process->pid, &b->process->pid)
	               ?: compare_ints(&a->thread->tid, &b->thread->tid);
}

/* Marks the fact as gone until it is known, so that a process is added only once. */
static void add_subjects(struct arena *arena, struct process *process, subject_vec *subjects)
{
	if (!process || process->activities.fact.state)
		return;
	process->activities.fact.state = FACT_GONE;
	process->activities.observed_at = clock_now();
	vec_foreach(thread, &process->threads)
		if (thread->state == THREAD_RUNNING || thread->state == THREAD_ASLEEP)
			vec_push(arena, subjects, (struct subject){process, .thread = thread});
}

/* `sleep` has no habit of its own: it is a pause in its parent's loop. */
static struct process *script_of(const struct snapshot *snapshot, const struct process *process)
{
	return process && text_is(process->name, "sleep") ? snapshot_find_process(snapshot, process->parent)
	                                                  : NULL;
}

static subject_vec choose_subjects(struct arena *arena, struct snapshot *snapshot, const need_vec *needs)
{
	subject_vec subjects = {};

	vec_foreach(need, needs) {
		struct process *process = snapshot_find_process(snapshot, need->pid),
			       *script = script_of(snapshot, process);

		add_subjects(arena, process, &subjects);
		if (script && script->in_scope)
			add_subjects(arena, script, &subjects);
	}
	vec_sort(&subjects, compare_liveliness);
	subjects.count = MIN(subjects.count, MOST_SUBJECTS);
	vec_sort(&subjects, compare_ids);
	return subjects;
}

static struct call_tracer *start_tracing(struct arena *arena, const subject_vec *subjects)
{
	struct call_tracer *tracer = NULL;
	int_vec pids = {};
	int r;

	vec_foreach(subject, subjects)
		vec_push(arena, &pids, subject->process->pid);
	vec_sort_unique(&pids, compare_ints);
	r = call_tracer_open(&pids, &tracer);
	if (r < 0)
		log_debug("system calls cannot be traced: %s", strerror(-r));
	return tracer;
}

static void keep_looking(struct observation *observation, subject_vec *subjects, nsec_t length)
{
	nsec_t began = clock_now(), end = began + length;

	vec_foreach(subject, subjects)
		subject_begin(observation, subject);
	for (;;) {
		nsec_t start = clock_now(), now;
		bool is_settled = start - began >= SHORTEST_OBSERVATION;

		vec_foreach(subject, subjects) {
			subject_look(observation, subject);
			is_settled = is_settled && subject_is_settled(subject, end - start);
		}
		now = clock_now();
		if (is_settled || now >= end)
			break;
		/* Leave most of a CPU to the subjects, however many they are. */
		clock_sleep(MIN(MAX(SPACING, 3 * (now - start)), end - now));
	}
	vec_foreach(subject, subjects)
		subject_end(observation, subject);
}

static void sum_up(struct observation *observation, subject_vec *subjects, const counted_call_vec *calls)
{
	cleanup(process_reader_close) struct process_reader reader = {};

	vec_foreach(subject, subjects) {
		struct process *process = subject->process;

		if (!reader.process || process != reader.process) {
			process_reader_close(&reader);
			reader = process_reader_open(observation->collector, process);
		}
		if (subject->error) {
			if (process->activities.fact.state != FACT_KNOWN)
				process->activities.fact =
					process_reader_note_result(&reader, subject->error);
			continue;
		}
		subject->activity.is_traced = observation->is_traced && !process->is_32_bit;
		if (clock_now() < observation->collector->deadline) {
			repeated_calls_add(&reader, calls, &subject->activity);
			if (!subject->activity.is_traced)
				guessed_lock_add(observation, &reader, &subject->activity);
			stack_samples_sum_up(&reader, subject);
			vec_push(&process->image_arena, &process->activities.of_threads, subject->activity);
			process->activities.fact = (struct fact){.state = FACT_KNOWN};
		}
	}
}

static void observe(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	struct observation observation = {.collector = collector};
	nsec_t length =
		MIN(snapshot->asked ? snapshot->observe - collector->observed : collector->job_observation,
	            (collector->deadline - clock_now()) / SHARE_OF_SCAN);
	subject_vec subjects = choose_subjects(&observation.arena, snapshot, needs);
	cleanup(call_tracer_closep) struct call_tracer *tracer = NULL;
	counted_call_vec calls = {};
	bool lost = false;
	nsec_t began;

	if (subjects.count && length >= SPACING) {
		/* Tracing slows every system call on the host, which only a person's command may do. */
		tracer = snapshot->has_bpf && (snapshot->asked || collector->scans_once)
		                 ? start_tracing(&observation.arena, &subjects)
		                 : NULL;
		observation.is_traced = tracer;
		began = clock_now();
		keep_looking(&observation, &subjects, length);
		collector->observed += clock_now() - began;
		if (tracer && (call_tracer_finish(tracer, &observation.arena, &calls, &lost) < 0 || lost))
			observation.is_traced = false;
		repeated_calls_sort(&calls);
		/* Sockets may have come and gone since their tables were read. */
		networks_forget(&collector->networks);
		sum_up(&observation, &subjects, &calls);
	}
	arena_free(&observation.arena);
}

const struct fact_reader activities_fact_reader = {.sample = observe};

void collect_expire_activities(struct snapshot *snapshot)
{
	vec_foreach(process, &snapshot->processes) {
		nsec_t at = process->activities.observed_at;

		if (at && at + MAX(2 * snapshot->min_age, (at - process->start + snapshot->suspended) / 4) <=
		                  snapshot->origin.now)
			fact_forget(process, NEED_ACTIVITIES);
	}
}
