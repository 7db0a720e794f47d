/* Reads a manager's lists: its jobs, the jobs that block one, and the units that may be unhealthy. */
#include "base/text.h"
#include "systemd/manager_query.h"

enum {
	MOST_JOBS = 200000,
	NO_SUCH_METHOD = -EBADR
};

static int read_job_list(sd_bus_message *reply, struct arena *arena, struct manager *into)
{
	const char *unit, *type, *state;
	uint32_t id;
	int r = sd_bus_message_enter_container(reply, 'a', "(usssoo)");

	while (r >= 0 &&
	       (r = sd_bus_message_read(reply, "(usssoo)", &id, &unit, &type, &state, NULL, NULL)) > 0) {
		if (into->jobs.count == MOST_JOBS)
			return -E2BIG;
		vec_push(arena, &into->jobs,
		         (struct job){(int)id, arena_strdup(arena, unit), arena_strdup(arena, type),
		                      .running = text_is(state, "running")});
	}
	vec_sort(&into->jobs, compare_ints);
	return r;
}

static int list_jobs(sd_bus *bus, struct arena *arena, struct manager *into)
{
	cleanup(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = bus_call_manager(bus, "ListJobs", &reply, NULL);

	return r < 0 ? r : read_job_list(reply, arena, into);
}

int jobs_read(sd_bus *bus, struct manager *manager)
{
	return list_jobs(bus, &manager->jobs_arena, manager);
}

static bool is_unchanged(const struct manager *now, const struct job *job)
{
	const struct job *again = job ? manager_find_job(now, job->id) : NULL;

	return again && again->running == job->running && text_is(again->type, job->type) &&
	       text_is(again->unit, job->unit);
}

int jobs_confirm(sd_bus *bus, struct manager *manager)
{
	cleanup(arena_free) struct arena arena = {};
	struct manager now = {};
	int r = list_jobs(bus, &arena, &now);

	vec_foreach(job, &manager->jobs)
		job->moved = r < 0 || !is_unchanged(&now, job);
	return r;
}

/* Adds as blockers the jobs of the units that are listed in this property, "After" or
 * "Before", of the job's unit. */
static int add_ordered_jobs(sd_bus *bus, struct manager *manager, struct job *job, const char *property,
                            bool only_stops)
{
	cleanup(arena_free) struct arena arena = {};
	struct table ordered = {};
	string_vec names = {};
	int r = unit_read_list(bus, job->unit, property, &arena, &names);

	vec_foreach(name, &names)
		table_set_string(&arena, &ordered, *name, job);
	vec_foreach(other, &manager->jobs)
		if (table_get_string(&ordered, other->unit) && !text_is(other->type, "nop") &&
		    (!only_stops || job_goes_down(other)))
			vec_push(&manager->jobs_arena, &job->blockers, other->id);
	return r;
}

/* For a systemd without GetJobBefore, applies its ordering rule: a job that brings its unit up waits for
 * every job of a unit that is ordered before it, and any job waits for the stop of a unit that
 * is ordered after it. */
static int work_out_blockers(sd_bus *bus, struct manager *manager, struct job *job)
{
	int r = 0;

	if (text_is(job->type, "nop"))
		return 0;
	if (!job_goes_down(job))
		r = add_ordered_jobs(bus, manager, job, "After", false);
	return r < 0 ? r : add_ordered_jobs(bus, manager, job, "Before", true);
}

int job_blockers_read(sd_bus *bus, struct manager *manager, struct job *job)
{
	cleanup(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	cleanup(arena_free) struct arena arena = {};
	struct manager blockers = {};
	int r = bus_call_manager(bus, "GetJobBefore", &reply, "u", (uint32_t)job->id);

	if (r == NO_SUCH_METHOD) /* before systemd 233 */
		return work_out_blockers(bus, manager, job);
	if (r >= 0)
		r = read_job_list(reply, &arena, &blockers);
	vec_foreach(blocker, &blockers.jobs)
		vec_push(&manager->jobs_arena, &job->blockers, blocker->id);
	return r;
}

#define SURVEYED_STATES "failed", "auto-restart", "auto-restart-queued", "elapsed", "running", "waiting"

int survey_read(sd_bus *bus, struct manager *manager, const struct table *steady)
{
	cleanup(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const char *name, *sub_state;
	int r = bus_call_manager(bus, "ListUnitsByPatterns", &reply, "asas", 6, SURVEYED_STATES, 2,
	                         "*.service", "*.timer");

	if (r == NO_SUCH_METHOD) /* before systemd 230 */
		r = bus_call_manager(bus, "ListUnits", &reply, NULL);
	if (r >= 0)
		r = sd_bus_message_enter_container(reply, 'a', "(ssssssouso)");
	while (r >= 0 && (r = sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, NULL, &sub_state,
	                                          NULL, NULL, NULL, NULL, NULL)) > 0) {
		bool is_steady = text_is(sub_state, "running") && (!steady || table_get_string(steady, name));

		if (text_in(sub_state, SURVEYED_STATES) &&
		    (text_ends(name, ".timer") || (text_ends(name, ".service") && !is_steady)))
			vec_push(&manager->survey_arena,
			         text_is(sub_state, "waiting") ? &manager->waiting_timers
			                                       : &manager->suspects,
			         arena_strdup(&manager->survey_arena, name));
	}
	return r;
}
