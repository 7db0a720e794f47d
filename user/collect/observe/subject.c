#include "collect/observe/subject.h"

#include "base/clock.h"
#include "collect/collect.h"
#include "collect/observe/new_children.h"
#include "collect/waits/timeout.h"
#include "collect/waits/wait_reader.h"
#include "target/live/proc_text.h"

/* How long a thread that runs may take to yield its samples. It can be starved of CPU time. */
#define LONGEST_SAMPLING (600 * MSEC)
#define SAMPLE_PERIOD (503 * USEC)
#define LONGEST_SCRIPT_PAUSE (10 * SECOND)
enum {
	MOST_SAMPLERS = 32,
	ENOUGH_SAMPLES = 160,
	/* A timed wait that ended twice has shown a whole round of its loop. Other waits may be the steps of
	 * a script, whose round has several. */
	ENOUGH_TIMED_SLEEPS = 2,
	ENOUGH_SLEEPS = 24
};

/* Notes the wait that it sleeps in. A loop may have several, and the one with a timeout sets its pace. */
static void note_rest(struct process_reader *reader, struct subject *subject)
{
	struct task_record record = {.state = TASK_IS_WAITING};
	struct thread thread = {.since = clock_now(), .record = &record};

	if (target_read_syscall(&reader->target, subject->thread->tid, &record) < 0 ||
	    record.state == TASK_IS_RUNNING || record.syscall < 0)
		return;
	thread.wait = wait_decode(reader->target.backend->arch, &record);
	if (subject->activity.rest.deadline.form != DEADLINE_NONE &&
	    thread.wait.deadline.form == DEADLINE_NONE)
		return;
	if (timeout_read(reader, &thread) < 0)
		thread.wait.deadline.length = 0;
	subject->activity.rest = thread.wait;
	subject->resting = record;
}

static void take_samples(struct observation *observation, struct subject *subject)
{
	if (!subject->sought_sampler && subject->activity.looks_running >= 2 &&
	    observation->samplers < MOST_SAMPLERS) {
		subject->sought_sampler = true;
		observation->samplers +=
			cpu_sampler_open(subject->thread->tid, SAMPLE_PERIOD, &subject->sampler) == 0;
	}
	if (!subject->sampler)
		return;
	subject->activity.kernel_samples +=
		cpu_sampler_drain(subject->sampler, &observation->arena, &subject->captures);
	if (subject->captures.count >= ENOUGH_SAMPLES)
		cpu_sampler_close(take(subject->sampler));
}

static int look(struct observation *observation, struct process_reader *reader, struct subject *subject)
{
	struct activity *activity = &subject->activity;
	int64_t sleeps;
	char *status, state;
	int r = thread_file_read(reader, subject->thread->tid, "status", &status);

	if (r < 0)
		return r;
	state = *(proc_field(status, "State:") ?: "X");
	if (state == 'Z' || state == 'X')
		return -ESRCH;
	sleeps = (int64_t)proc_number(status, "voluntary_ctxt_switches:", 10);
	if (!activity->looks++)
		subject->before.sleeps = sleeps;
	sleeps = MAX(sleeps - subject->before.sleeps, 0);
	activity->looks_running += state == 'R';
	if (state != 'R' &&
	    (sleeps != activity->sleeps || activity->looks == 1 || !subject->resting.registers_known))
		note_rest(reader, subject);
	if (!observation->is_traced && (sleeps || activity->looks == 1))
		new_children_look(observation, reader, subject);
	activity->sleeps = sleeps;
	activity->length = clock_now() - subject->began;
	take_samples(observation, subject);
	return 0;
}

void subject_begin(struct observation *observation, struct subject *subject)
{
	cleanup(process_reader_close) struct process_reader reader =
		process_reader_open(observation->collector, subject->process);

	subject->activity = (struct activity){.tid = subject->thread->tid, .rest = NO_WAIT};
	subject->looked = observation->collector->snapshot->origin.now;
	subject->began = clock_now();
	thread_counters_read(&reader, subject->thread->tid, &subject->before);
}

void subject_look(struct observation *observation, struct subject *subject)
{
	cleanup(process_reader_close) struct process_reader reader =
		process_reader_open(observation->collector, subject->process);

	if (!subject->error)
		subject->error = look(observation, &reader, subject);
}

void subject_end(struct observation *observation, struct subject *subject)
{
	cleanup(process_reader_close) struct process_reader reader =
		process_reader_open(observation->collector, subject->process);
	struct thread_counters before = subject->before, after = before;
	struct activity *activity = &subject->activity;

	cpu_sampler_close(take(subject->sampler));
	thread_counters_read(&reader, subject->thread->tid, &after);
	activity->cpu_time = MAX(after.cpu_time - before.cpu_time, 0);
	activity->reads = MAX(after.reads - before.reads, 0);
	activity->writes = MAX(after.writes - before.writes, 0);
	activity->bytes = MAX(after.bytes - before.bytes, 0);
	activity->faults = MAX(after.faults - before.faults, 0);
	/* The value of a futex can be private data. */
	if (wait_is_on_futex(&activity->rest) && activity->rest.kind == WAIT_IDLE)
		activity->rest.futex.expected = 0;
}

bool subject_is_settled(const struct subject *subject, nsec_t left)
{
	const struct activity *activity = &subject->activity;
	const struct wait *rest = &activity->rest;

	if (subject->error || activity->sleeps >= ENOUGH_SLEEPS)
		return true;
	if (activity_is_restless(activity))
		return !subject->sampler || activity->length >= LONGEST_SAMPLING;
	if (rest->deadline.form != DEADLINE_NONE)
		return activity->sleeps >= ENOUGH_TIMED_SLEEPS ||
		       (!activity->sleeps && !subject->thread->since_is_lower_bound &&
		        rest->deadline.form != DEADLINE_ABSOLUTE &&
		        subject->thread->since + rest->deadline.length > clock_now() + left);
	/* A script waits for its `sleep` with no timeout. */
	return !activity->sleeps && ((rest->kind != WAIT_CHILD && rest->kind != WAIT_SIGNAL) ||
	                             subject->thread->since < subject->looked - LONGEST_SCRIPT_PAUSE);
}
