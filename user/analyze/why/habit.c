#include "analyze/why/habit.h"

#include "analyze/why/habit_attempt.h"
#include "analyze/why/habit_words.h"
#include "base/text.h"

enum {
	/* A thread that makes this many calls in a second of CPU time does little between them. */
	SPINNING_CALL_RATE = 5000,
	/* In bytes a second. A heartbeat may write a line, or read a file of /proc. */
	WORKING_DATA_RATE = 16 << 10,
	FEWEST_SAMPLES = 8,
	WORKING_FAULTS = 16,
	SAMPLES_OF_A_SPINNING_STATE = 4,
	WORKING_CPU_PERCENT = 10
};

struct judge {
	struct arena *arena;
	const struct activity *activity;
	struct traffic_seen traffic;
	const char *place;
};

static struct habit habit_is(enum habit_kind kind, const char *phrase)
{
	return (struct habit){kind, .phrase = phrase};
}

static double per_second(int64_t count, nsec_t length)
{
	return (double)count * SECOND / (double)MAX(length, 1);
}

static bool does_little_else(const struct activity *activity, int64_t calls)
{
	return per_second(calls, activity->cpu_time ?: activity->length) >= SPINNING_CALL_RATE;
}

static struct habit repeats(const struct judge *judge, enum habit_kind kind, const struct repeated_call *call)
{
	const struct child_runs *runs = habit_runs_of(judge->activity, call->child);
	const char *rate = habit_rate(judge->arena, judge->activity, runs ? runs->count : call->count,
	                              runs ? runs->span : call->span);
	const char *phrase = habit_call_phrase(judge->arena, call, rate);

	if (call->child)
		phrase = arena_printf(judge->arena, "keeps running %s, which %s", call->child, phrase);
	return (struct habit){kind, call, rate, .phrase = phrase};
}

static struct habit moves_data(const struct judge *judge)
{
	return habit_is(HABIT_WORKS, arena_printf(judge->arena, "works%s, and moves %s", judge->place,
	                                          habit_throughput(judge->arena, judge->traffic.bytes,
	                                                           judge->activity->length)));
}

/* Calls that change nothing, whatever they return. */
static bool is_idle_call(const struct repeated_call *call)
{
	return call->error || call->wait.kind == WAIT_SLEEP || wait_has(&call->wait, POLLS) ||
	       call->wait.kind == WAIT_SIGNAL ||
	       text_in(call->name, "sched_yield", "clock_gettime", "gettimeofday", "time", "rt_sigprocmask");
}

/* The most frequent call, if none of them does anything. */
static const struct repeated_call *fruitless_call(const struct activity *activity)
{
	const struct repeated_call *first = activity->calls.items;

	if (!activity->calls.count || !does_little_else(activity, first->count))
		return NULL;
	vec_foreach(call, &activity->calls)
		if (!is_idle_call(call) && call->count > first->count / 100)
			return NULL;
	vec_foreach(call, &activity->calls)
		if (call->error && call->count > first->count / 2)
			return call;
	return first;
}

static struct habit judge_by_samples(const struct judge *judge)
{
	const struct activity *activity = judge->activity;
	struct arena *arena = judge->arena;

	if (activity->samples < FEWEST_SAMPLES && activity->faults >= WORKING_FAULTS)
		return habit_is(HABIT_WORKS, "works, and keeps touching new memory");
	if (activity->samples < FEWEST_SAMPLES)
		return (struct habit){
			HABIT_UNKNOWN, .phrase = arena_printf(arena, "runs%s", judge->place),
			.note = "It could not be sampled on a CPU, so whether it spins or computes is "
				"not known."};
	if (activity->states > activity->samples / 2)
		return habit_is(HABIT_WORKS, arena_printf(arena, "computes%s", judge->place));
	/* Its registers stand still there, whatever the kernel gets done for it. */
	if (activity->kernel_samples > activity->samples / 2)
		return (struct habit){
			HABIT_UNKNOWN,
			.phrase = arena_printf(arena, "runs%s, mostly in the kernel", judge->place),
			.note = "Whether its system calls get anything done is not known."};
	/* An interpreter passes through many states, even in an empty loop. */
	if (activity->states > activity->samples / SAMPLES_OF_A_SPINNING_STATE)
		return (struct habit){HABIT_WORKS, .phrase = arena_printf(arena, "runs%s", judge->place),
		                      .note = "It often comes back to the same state, so it may be a loop "
		                              "that only tests a flag."};
	return habit_is(HABIT_SPINS, arena_printf(arena, "runs%s and %s", judge->place,
	                                          activity->is_traced && !activity->calls.count
	                                                  ? "makes no system call"
	                                                  : "keeps coming back to the same state"));
}

static struct habit judge_restless(const struct judge *judge)
{
	const struct activity *activity = judge->activity;
	const struct repeated_call *call = habit_attempt(activity);
	bool reads = activity->reads >= activity->writes;
	int64_t transfers = MAX(activity->reads, activity->writes);
	struct habit habit;

	if (call && does_little_else(activity, call->count))
		return repeats(judge, HABIT_SPINS, call);
	if (judge->traffic.bytes)
		return moves_data(judge);
	call = fruitless_call(activity);
	if (call) {
		habit = repeats(judge, HABIT_SPINS, call);
		habit.attempt = NULL;
		habit.phrase = arena_printf(judge->arena, "runs%s, %s", judge->place, habit.phrase);
		return habit;
	}
	if (!activity->is_traced && does_little_else(activity, transfers))
		return habit_is(HABIT_SPINS,
		                arena_printf(judge->arena, "%s %s%s, and moves no data",
		                             reads ? "reads" : "writes",
		                             habit_rate(judge->arena, activity, transfers, 0), judge->place));
	/* Samples of a thread that is mostly in the kernel show the same few calls, whatever those achieve.
	 */
	if (activity->calls.count && does_little_else(activity, activity->calls.items->count))
		return habit_is(HABIT_WORKS, arena_printf(judge->arena, "works%s, and calls %s %s",
		                                          judge->place, activity->calls.items->name,
		                                          habit_rate(judge->arena, activity,
		                                                     activity->calls.items->count, 0)));
	return judge_by_samples(judge);
}

/* A script that pauses between its commands is waiting for something. One that does not is getting on. */
static struct habit judge_script(const struct judge *judge)
{
	const struct activity *activity = judge->activity;
	const struct child_runs *pause = habit_runs_of(activity, "sleep"), *other = NULL;
	const char *rate;

	vec_foreach(runs, &activity->children)
		if (runs != pause && (!other || runs->failures > other->failures))
			other = runs;
	rate = habit_rate(judge->arena, activity, (other ?: pause)->count, (other ?: pause)->span);
	if (!other)
		return habit_is(HABIT_TICKS, arena_printf(judge->arena, "runs sleep %s", rate));
	if (!pause && activity->rest.deadline.form == DEADLINE_NONE)
		return habit_is(HABIT_WORKS,
		                arena_printf(judge->arena, "runs one command after another, such as %s",
		                             other->program));
	if (other->failures < other->count)
		return habit_is(HABIT_TICKS, arena_printf(judge->arena, "runs %s %s", other->program, rate));
	return (struct habit){HABIT_POLLS, .rate = rate,
	                      .phrase = arena_printf(judge->arena, "runs %s %s, and each time it fails",
	                                             other->program, rate)};
}

/* Without a trace, a wait that ends well before its timeout must have been given something. */
static bool is_woken_by_others(const struct activity *activity)
{
	const struct deadline *deadline = &activity->rest.deadline;

	if (deadline->form == DEADLINE_NONE)
		return activity->sleeps > 2;
	return deadline->length && deadline->form != DEADLINE_ABSOLUTE && activity->rest.kind != WAIT_SLEEP &&
	       activity->sleeps / 4 > activity->length / deadline->length + 1;
}

static struct habit judge_sleeper(const struct judge *judge)
{
	const struct activity *activity = judge->activity;
	const struct repeated_call *attempt = habit_attempt(activity);
	const char *rate = habit_rate(judge->arena, activity, activity->sleeps, 0);

	if (attempt)
		return repeats(judge, HABIT_POLLS, attempt);
	if (activity->children.count)
		return judge_script(judge);
	if (judge->traffic.received ||
	    per_second(judge->traffic.bytes, activity->length) >= WORKING_DATA_RATE)
		return moves_data(judge);
	if (!activity->sleeps)
		return (struct habit){};
	/* Waking costs CPU time too, so a thread that does it very often is not at work for that alone. */
	if ((activity->cpu_time / WORKING_CPU_PERCENT >= activity->length / 100 &&
	     !does_little_else(activity, activity->sleeps)) ||
	    (!activity->is_traced && is_woken_by_others(activity)))
		return habit_is(HABIT_WORKS,
		                arena_printf(judge->arena, "works%s, and sleeps in between", judge->place));
	return (struct habit){HABIT_TICKS, .rate = rate,
	                      .phrase = arena_printf(judge->arena, "wakes %s, and sleeps again", rate)};
}

static const struct activity *activity_of(const struct process *process, const struct thread *thread)
{
	const struct activities *activities = &process->activities;

	return activities->fact.state == FACT_KNOWN && activities->of_threads.count
	               ? bsearch(&thread->tid, activities->of_threads.items, activities->of_threads.count,
	                         sizeof(struct activity), compare_ints)
	               : NULL;
}

struct habit habit_of(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	const struct activity *activity = activity_of(process, thread);
	struct judge judge = {analysis->arena, .activity = activity};
	struct habit habit;

	if (!activity)
		return (struct habit){};
	judge.traffic = habit_traffic(activity);
	judge.place = habit_place(analysis->arena, &activity->stack);
	habit = activity_is_restless(activity) && !activity->children.count ? judge_restless(&judge)
	                                                                    : judge_sleeper(&judge);
	habit.stack = activity->stack.frames.count ? &activity->stack : NULL;
	if (!activity->is_traced && habit.kind && habit.kind != HABIT_WORKS)
		habit.note = "Its system calls were not traced, which takes root and BPF, so what it tries "
			     "was not seen.";
	return habit;
}
