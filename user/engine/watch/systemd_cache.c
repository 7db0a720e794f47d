#include "engine/watch/systemd_cache.h"

#include "base/text.h"
#include "engine/watch/staleness.h"
#include "engine/watch/user_cache.h"
#include "systemd/unit_name.h"

/* Younger jobs are not worth querying systemd for. Added to the scan interval, this still
 * reports a hang within 2 s. */
#define OLD_JOB (500 * MSEC)
#define LONGEST_TRACED (10 * MINUTE)
#define LONGEST_UNTRACED (5 * SECOND)

static void forget_unit(const struct manager *manager, const char *name)
{
	struct unit *unit = name ? manager_find_unit(manager, name) : NULL;

	if (unit)
		unit_forget(unit);
}

void systemd_cache_note_event(struct systemd_cache *cache, const struct event *event)
{
	bool is_suspect = event->kind == EVENT_JOB_NOOP || text_is(event->outcome, "failed");

	if (event->kind == EVENT_MANAGER_RELOAD)
		cache->all_read = 0;
	if (event->kind == EVENT_JOB_INSTALLED)
		cache->job_queued = MAX(cache->job_queued, event->time);
	if (!event->unit)
		return;
	table_set_string(&cache->arena, &cache->changed, event->unit, cache);
	if (is_suspect || text_ends(event->unit, ".timer"))
		vec_push(&cache->arena, &cache->suspects, arena_strdup(&cache->arena, event->unit));
}

/* A timer's state changes with that of the unit that it triggers, and has no event of its own. */
static bool has_changed(const struct systemd_cache *cache, const struct unit *unit)
{
	vec_foreach(triggered, &unit->triggers)
		if (table_get_string(&cache->changed, *triggered))
			return true;
	return table_get_string(&cache->changed, unit->name);
}

/* Adds the units that events have made suspect to the cached survey, which spares PID 1 from listing
 * all its units again. */
static void add_suspects(struct systemd_cache *cache, struct manager *manager)
{
	/* A timer's firing has no event, but the job of the service with the same name has one. */
	vec_foreach(timer, &manager->waiting_timers)
		if (table_get_string(&cache->changed, unit_name_with_type(&cache->arena, *timer, "service")))
			vec_push(&cache->arena, &cache->suspects, *timer);
	vec_sort_unique(&cache->suspects, compare_strings);
	vec_foreach(name, &cache->suspects)
		if (manager->survey_fact.state == FACT_KNOWN && !strings_contain(&manager->suspects, *name))
			vec_push(&manager->survey_arena, &manager->suspects,
			         arena_strdup(&manager->survey_arena, *name));
}

void systemd_cache_forget_jobs(struct systemd_cache *cache, struct snapshot *snapshot)
{
	struct manager *manager = snapshot_system_manager(snapshot);

	vec_foreach(job, &manager->jobs)
		forget_unit(manager, job->unit);
	manager_forget_jobs(manager);
	cache->jobs_read = snapshot->origin.now;
	cache->jobs_are_cached = false;
}

/* The trace and ListJobs can disagree permanently on whether a job is running, so the trace is compared only
 * with its own earlier digest. */
static uint64_t digest(const traced_job_vec *traced)
{
	uint64_t sum = 0;

	vec_foreach(job, traced)
		sum += hash_bytes((int[]){job->id, job->running}, sizeof(int[2]));
	return sum;
}

static bool jobs_are_current(const struct systemd_cache *cache, const struct manager *manager,
                             const traced_job_vec *traced)
{
	vec_foreach(job, &manager->jobs)
		if (job->moved || table_get_string(&cache->changed, job->unit))
			return false;
	return manager->jobs.count == traced->count && cache->traced_digest == digest(traced);
}

static bool has_old_job(const traced_job_vec *traced, nsec_t now)
{
	vec_foreach(job, traced)
		if (job->installed + OLD_JOB <= now)
			return true;
	return false;
}

static void refresh_jobs(struct systemd_cache *cache, struct snapshot *snapshot, struct systemd_trace *trace)
{
	struct manager *manager = snapshot_system_manager(snapshot);
	cleanup(arena_free) struct arena arena = {};
	traced_job_vec traced = trace ? systemd_trace_jobs(trace, &arena) : (traced_job_vec){};
	nsec_t now = snapshot->origin.now;
	nsec_t lasts =
		trace ? MIN(MAX(cache->jobs_read - cache->jobs_changed, SECOND), LONGEST_WITH_JOBS) : SECOND;

	if (trace && !has_old_job(&traced, now)) {
		systemd_cache_forget_jobs(cache, snapshot);
		manager->jobs_fact.state = FACT_KNOWN;
	} else if (trace && !jobs_are_current(cache, manager, &traced) &&
	           manager->jobs_fact.state != FACT_FAILED) {
		systemd_cache_forget_jobs(cache, snapshot);
		cache->jobs_changed = now;
	} else if (manager->jobs_fact.state == FACT_UNASKED ||
	           (manager->jobs_fact.state != FACT_FAILED && cache->jobs_read + lasts <= now)) {
		systemd_cache_forget_jobs(cache, snapshot);
	} else {
		cache->jobs_are_cached = manager->jobs.count;
	}
	cache->traced_digest = digest(&traced);
}

/* A job can be dropped only when others are queued. The journal is written a moment later. */
static void refresh_drops(const struct systemd_cache *cache, struct manager *manager, bool is_traced,
                          nsec_t now)
{
	const struct drops *drops = &manager->drops;

	if (is_traced && drops->fact.state == FACT_KNOWN
	            ? cache->job_queued + JOURNAL_DELAY > drops->read_at && drops_may_be_read(drops, 1, now)
	            : drops->read_at + LONGEST_WITH_JOBS <= now)
		fact_forget(manager, NEED_DROPPED_JOBS);
}

static void forget_all_but_drops(struct manager *manager)
{
	struct drops drops = manager->drops;

	manager->drops = (struct drops){};
	manager_forget(manager);
	manager->drops = drops;
}

void systemd_cache_refresh(struct systemd_cache *cache, struct snapshot *snapshot,
                           struct systemd_trace *trace)
{
	struct manager *manager = snapshot_system_manager(snapshot);
	nsec_t now = snapshot->origin.now;

	if (!manager)
		return;
	if (trace && systemd_trace_source(trace) == TRACE_NOTHING)
		trace = NULL;
	user_cache_refresh(snapshot);
	if (!cache->all_read || manager->jobs_fact.state == FACT_GONE ||
	    manager->survey_fact.state == FACT_GONE || manager_is_cluttered(manager) ||
	    cache->all_read + (trace && !manager->last_error ? LONGEST_TRACED : LONGEST_UNTRACED) <= now) {
		forget_all_but_drops(manager);
		cache->all_read = now;
	}
	refresh_jobs(cache, snapshot, trace);
	refresh_drops(cache, manager, trace, now);
	vec_foreach(each, &snapshot->managers)
		vec_foreach(job, &each->jobs)
			fact_forget(job, NEED_JOB_PROGRESS);
	add_suspects(cache, manager);
	vec_foreach(unit, &manager->units)
		if (has_changed(cache, unit) || unit_has_lost_a_process(snapshot, unit))
			unit_forget(unit);
	arena_free(&cache->arena);
	cache->changed = (struct table){};
	cache->suspects = (string_vec){};
}

void systemd_cache_date_jobs(struct snapshot *snapshot, struct systemd_trace *trace)
{
	const struct manager *manager = snapshot_system_manager(snapshot);
	cleanup(arena_free) struct arena arena = {};
	traced_job_vec traced;

	if (!trace || !manager->jobs.count)
		return;
	traced = systemd_trace_jobs(trace, &arena);
	vec_foreach(seen, &traced) {
		struct job *job = manager_find_job(manager, seen->id);

		if (job)
			job->installed = seen->installed;
	}
}
