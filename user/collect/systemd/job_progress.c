/* Reads whether jobs get work done. `watch` takes one sample of each in a scan. A single scan has to stay
 * until it knows. A need's `tid` is one of the job's processes, and there is a need for each. */
#include "base/clock.h"
#include "base/log.h"
#include "collect/fact_reader.h"

#define SAMPLE_SPACING (250 * MSEC)
#define SHORTEST_STRETCH (2 * SECOND)
enum {
	ENOUGH_ROUNDS = 3,
	MOST_METERS = 256,
	/* In multiples of --min-age. */
	LONGEST_PAUSE = 2
};

struct metered_job {
	struct manager *manager;
	struct job *job;
	int_vec pids;
	size_t meter; /* its index */
};

typedef VEC(struct metered_job) metered_job_vec;

static size_t find_meter(struct job_meters *meters, const struct need *need)
{
	vec_foreach(meter, &meters->list)
		if (meter->manager_pid == need->pid && meter->job == (int)need->which)
			return meter - meters->list.items;
	vec_push(&meters->arena, &meters->list, (struct job_meter){need->pid, .job = (int)need->which});
	return meters->list.count - 1;
}

static metered_job_vec list_jobs(struct arena *arena, struct job_meters *meters, struct snapshot *snapshot,
                                 const need_vec *needs)
{
	metered_job_vec jobs = {};
	struct table numbers = {};

	vec_foreach(need, needs) {
		struct manager *manager = snapshot_find_manager(snapshot, need->pid);
		struct job *job = manager ? manager_find_job(manager, (int)need->which) : NULL;
		size_t number = (size_t)table_get_number(&numbers, (uintptr_t)job);

		if (!job || !snapshot_find_process(snapshot, need->tid))
			continue;
		job->progress.fact.state = FACT_GONE;
		if (!number && jobs.count == MOST_METERS)
			continue;
		if (!number) {
			vec_push(arena, &jobs,
			         (struct metered_job){manager, job, .meter = find_meter(meters, need)});
			number = jobs.count;
			table_set_number(arena, &numbers, (uintptr_t)job, (void *)number);
		}
		vec_push(arena, &jobs.items[number - 1].pids, need->tid);
	}
	return jobs;
}

static void drain_counter(struct job_meters *meters)
{
	cleanup(arena_free) struct arena arena = {};
	work_count_vec counts = {};
	bool is_whole = !meters->counter || work_counter_drain(meters->counter, &arena, &counts) == 0;

	vec_foreach(meter, &meters->list) {
		meter->stretch.has_worked |= !is_whole;
		vec_foreach(count, &counts)
			if (count->key.meter == meter->stretch.number)
				job_meter_add_count(meter, count);
	}
}

/* Most jobs show their work in /proc, so the counter is loaded only for one that has not. What came before it
 * was counted proves nothing, so the stretch begins anew. */
static void start_counting(const struct snapshot *snapshot, struct job_meters *meters,
                           struct job_meter *meter)
{
	int r;

	if (meter->stretch.number || !snapshot->has_bpf || meters->counter_has_failed)
		return;
	r = meters->counter ? 0 : work_counter_open(&meters->counter);
	if (r < 0)
		log_debug("the work of jobs cannot be counted: %s", strerror(-r));
	meters->counter_has_failed = r < 0;
	job_meter_reset(meter);
	meter->stretch.number = r < 0 ? 0 : ++meters->last_number;
}

static void sample(struct collector *collector, const struct metered_job *metered)
{
	const struct snapshot *snapshot = collector->snapshot;
	struct job_meters *meters = &collector->job_meters;
	struct job_meter *meter = &meters->list.items[metered->meter];
	struct job_progress *progress = &metered->job->progress;
	bool is_first = !meter->stretch.began;
	nsec_t now = clock_now();

	meter->is_wanted = true;
	if (now >= meter->resume_at) {
		job_meter_sample(collector, meter, &metered->pids,
		                 meter->stretch.number ? meters->counter : NULL);
		if (!is_first && job_meter_judge(meter).idle_since && !meter->stretch.number) {
			start_counting(snapshot, meters, meter);
			if (!meter->stretch.began)
				job_meter_sample(collector, meter, &metered->pids, meters->counter);
		}
	}
	*progress = job_meter_judge(meter);
	progress->program = arena_strdup(&metered->manager->jobs_arena, progress->program);
	if (!meter->stretch.began || progress->idle_since)
		return;
	job_meter_reset(meter);
	meter->pause = MIN(MAX(2 * meter->pause, SECOND), LONGEST_PAUSE * snapshot->min_age);
	meter->resume_at = collector->scans_once ? INT64_MAX : now + meter->pause;
}

/* A person who asks why is kept waiting no longer than it takes to see the loop. */
static bool is_settled(const struct snapshot *snapshot, const struct job_progress *progress)
{
	nsec_t wanted = MAX(snapshot->asked ? 0 : snapshot->min_age, SHORTEST_STRETCH);

	return !progress->idle_since ||
	       (clock_now() >= progress->idle_since + (progress->restless_pid ? SHORTEST_STRETCH : wanted) &&
	        (progress->rounds >= ENOUGH_ROUNDS || progress->restless_pid));
}

static void read_job_progress(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	cleanup(arena_free) struct arena arena = {};
	struct job_meters *meters = &collector->job_meters;
	metered_job_vec jobs = list_jobs(&arena, meters, snapshot, needs);
	nsec_t now = clock_now();

	if (jobs.count && !meters->stay_until)
		meters->stay_until = now + MIN(snapshot->job_window, (collector->deadline - now) / 2);
	while (jobs.count) {
		bool all_are_settled = true;

		drain_counter(meters);
		vec_foreach(metered, &jobs) {
			sample(collector, metered);
			all_are_settled &= is_settled(snapshot, &metered->job->progress);
		}
		if (all_are_settled || !collector->scans_once || clock_now() >= meters->stay_until)
			break;
		clock_sleep(SAMPLE_SPACING);
	}
}

const struct fact_reader job_progress_fact_reader = {.sample = read_job_progress};

void job_meters_prune(struct job_meters *meters, bool all)
{
	bool is_counting = false;
	size_t kept = 0;

	vec_foreach(meter, &meters->list) {
		if (all || !meter->is_wanted) {
			job_meter_reset(meter);
			continue;
		}
		meter->is_wanted = false;
		is_counting |= meter->stretch.number != 0;
		meters->list.items[kept++] = *meter;
	}
	meters->list.count = kept;
	if (!is_counting)
		work_counter_close(take(meters->counter));
	if (kept)
		return;
	arena_free(&meters->arena);
	*meters = (struct job_meters){};
}
