#include "analyze/waits/job_loop.h"

#include "analyze/graph/language.h"
#include "analyze/waits/dormancy.h"
#include "analyze/waits/timers.h"
#include "analyze/why/habit.h"
#include "base/text.h"

/* A job that has been in D state this long waits for I/O, and is not judged as a loop. Shorter waits are part
 * of any loop, which loads its commands from disk. */
#define BRIEF_DISK_WAIT SECOND
enum {
	WATCHED_ROUNDS = 3,
	SAMPLED_ROUNDS = 2,
	MOST_MEMBERS = 256
};

enum among {
	ALL_THREADS,
	RESTLESS_THREADS
};

bool job_is_worth_measuring(struct analysis *analysis, nsec_t began)
{
	if (!analysis->snapshot->settle)
		return analysis_is_old_enough(analysis, began);
	return began <= analysis->now - analysis->snapshot->min_age / 3;
}

/* The longest pause between two rounds that can be seen to be one. */
static nsec_t longest_pause(const struct analysis *analysis)
{
	return analysis->snapshot->job_window / SAMPLED_ROUNDS;
}

/* A timer that belongs to one round, as in `until timeout 5 nc ...`, does not end the loop. */
static bool has_timer_due(struct analysis *analysis, const struct process *process, nsec_t began)
{
	const struct timers *timers = process_timers(analysis, process);
	nsec_t at = timers->kills_at ?: timers->repeats ? 0 : timers->handled_at;

	vec_foreach(thread, &process->threads)
		at = at ?: thread_timerfd_at(analysis, process, thread);
	return is_soon(analysis, at) &&
	       (at > analysis->now + longest_pause(analysis) ||
	        analysis_started(analysis, process) <= began / 2 + analysis->now / 2);
}

/* Whether its main thread is in one long sleep, whatever others do meanwhile. */
static bool sleeps_for(struct analysis *analysis, const struct process *process, nsec_t length)
{
	if (process_live_threads(process) > 1)
		analysis_has_language_threads(analysis, process, true);
	foreach_thread_or_goroutine(thread, process) {
		const struct language_thread *known = process_language_thread(process, thread);
		const struct wait *wait = wait_at_first_look(thread);

		if (!thread_is_main(process, thread))
			continue;
		if (known && known->wait.kind == ON_TIMER && thread_is_goroutine(thread))
			return true;
		if (!wait_will_time_out(wait))
			continue;
		if (!thread->moved)
			analysis_has_awaited(analysis, process, thread);
		if (wait->deadline.length <= DAY &&
		    MAX(wait->deadline.length,
		        thread->since_is_lower_bound ? 0 : analysis->now - thread->since) > length)
			return true;
	}
	return false;
}

static bool waits_for_disk(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (thread->wait.sleep == SLEEP_UNINTERRUPTIBLE &&
		    thread->since <= analysis->now - BRIEF_DISK_WAIT)
			return true;
	return false;
}

static bool has_habit(struct analysis *analysis, const struct process *process, enum habit_kind kind,
                      enum among among)
{
	vec_foreach(activity, &process->activities.of_threads) {
		const struct thread *thread = process_find_thread(process, activity->tid);

		if (thread && (among == ALL_THREADS || activity_is_restless(activity)) &&
		    habit_of(analysis, process, thread).kind == kind)
			return true;
	}
	return false;
}

/* Samples of a shell vary even in an empty loop. But a shell works through its commands and its files, which
 * the meter judges. A thread that runs, and whose samples do not show to what end, counts as computing. */
static bool computes(struct analysis *analysis, const struct process *process)
{
	analysis_has_identity(analysis, process);
	vec_foreach(activity, &process->activities.of_threads)
		if (activity->children.count)
			return false;
	return !process_runs_script(process) &&
	       (has_habit(analysis, process, HABIT_WORKS, ALL_THREADS) ||
	        has_habit(analysis, process, HABIT_UNKNOWN, RESTLESS_THREADS));
}

static bool will_go_on(struct analysis *analysis, const struct job_stall *stall, nsec_t began)
{
	vec_foreach(member, &stall->family)
		if (waits_for_disk(analysis, *member) || computes(analysis, *member) ||
		    (!stall->signal && (has_timer_due(analysis, *member, began) ||
		                        sleeps_for(analysis, *member, longest_pause(analysis)))))
			return true;
	return false;
}

static const struct job_progress *measure(struct analysis *analysis, const struct node *job,
                                          const process_vec *family)
{
	const struct job_progress *progress = &job->job->progress;

	for (size_t i = 0; progress->fact.state == FACT_UNASKED && i < family->count; i++)
		vec_push(analysis->arena, &analysis->meter_needs,
		         (struct need){NEED_JOB_PROGRESS, job->manager->pid, family->items[i]->pid,
		                       .which = job->job->id});
	return progress->fact.state == FACT_KNOWN && progress->idle_since ? progress : NULL;
}

/* The oldest process that keeps waking. Those above it only wait for it, and those below are its commands. */
static const struct process *find_looper(struct analysis *analysis, const process_vec *family,
                                         const struct job_progress *progress)
{
	if (progress->restless_pid)
		return analysis_process(analysis, progress->restless_pid);
	vec_foreach(member, family)
		if (analysis_started(analysis, *member) < progress->idle_since &&
		    process_last_ran(*member) > progress->idle_since)
			return *member;
	return family->items[0];
}

static const char *describe_loop(struct analysis *analysis, const struct job_progress *progress, bool spins)
{
	if (spins)
		return "only spins";
	if (!progress->program)
		return "only wakes and sleeps again";
	return arena_printf(analysis->arena, "only runs %s again and again%s", progress->program,
	                    progress->program_fails ? ", and each time that fails" : "");
}

bool job_only_loops(struct analysis *analysis, const struct node *job, nsec_t ran, struct job_stall *stall,
                    nsec_t *since)
{
	bool is_watched = analysis->snapshot->settle, spins;
	const struct job_progress *progress;
	const struct process *looper;

	if (stall->family.count > MOST_MEMBERS || ran <= analysis->now - longest_pause(analysis) ||
	    will_go_on(analysis, stall, *since))
		return false;
	progress = measure(analysis, job, &stall->family);
	if (!progress ||
	    (!progress->restless_pid && progress->rounds < (is_watched ? WATCHED_ROUNDS : SAMPLED_ROUNDS)))
		return false;
	/* An absolute deadline that is read after further rounds makes a loop's own pause look long. */
	vec_foreach(member, &stall->family)
		if (!stall->signal && !progress->restless_pid && (*member)->pid != progress->waking_tid &&
		    sleeps_for(analysis, *member, MAX(progress->idle_for, 2 * SECOND)))
			return false;
	stall->judged_since = is_watched ? progress->idle_since : *since;
	looper = find_looper(analysis, &stall->family, progress);
	if (!looper || (!progress->restless_pid && !analysis_is_old_enough(analysis, stall->judged_since)))
		return false;
	analysis_has(analysis, looper->activities.fact, (struct need){NEED_ACTIVITIES, .pid = looper->pid});
	spins = has_habit(analysis, looper, HABIT_SPINS, ALL_THREADS) ||
	        (progress->restless_pid && process_runs_script(looper));
	if (progress->restless_pid && !spins && !has_habit(analysis, looper, HABIT_POLLS, ALL_THREADS) &&
	    (!has_habit(analysis, looper, HABIT_TICKS, ALL_THREADS) ||
	     has_habit(analysis, looper, HABIT_UNKNOWN, ALL_THREADS)))
		return false;
	stall->culprit = looper;
	stall->loop = describe_loop(analysis, progress, spins);
	*since = progress->idle_since;
	return true;
}
