#include "analyze/units/unit_health.h"

#include <sys/wait.h>

#include "base/text.h"

#define RECENT (5 * MINUTE)
enum {
	LONGEST_TIMELINE = 16,
	MANY_JOBS = 3
};

event_vec unit_timeline(struct analysis *analysis, const char *unit)
{
	event_vec timeline = {};
	size_t extra;

	vec_foreach(event, &analysis->snapshot->history)
		if (text_is(event->unit, unit))
			vec_push(analysis->arena, &timeline, *event);
	extra = timeline.count - MIN(timeline.count, LONGEST_TIMELINE);
	return extra ? (event_vec){timeline.items + extra, LONGEST_TIMELINE, LONGEST_TIMELINE} : timeline;
}

const char *unit_last_exit(struct arena *arena, const struct unit *unit)
{
	if (unit->main_code == CLD_EXITED)
		return arena_printf(arena, "exited with status %d", unit->main_status);
	if (unit->main_code == CLD_KILLED || unit->main_code == CLD_DUMPED)
		return arena_printf(arena, "was killed by signal %d", unit->main_status);
	return "ended";
}

/* Adds the services that have had several jobs recently. A service in a restart loop is running most of the
 * time, so the survey's lists of units can miss it. */
static void add_often_started(struct analysis *analysis, string_vec *names)
{
	struct table jobs = {};

	vec_foreach(event, &analysis->snapshot->history) {
		size_t count;

		if (event->kind != EVENT_JOB_INSTALLED || event->time < analysis->now - RECENT ||
		    !text_ends(event->unit, ".service"))
			continue;
		count = (size_t)table_get_string(&jobs, event->unit) + 1;
		table_set_string(analysis->arena, &jobs, event->unit, (void *)count);
		if (count == MANY_JOBS)
			vec_push(analysis->arena, names, event->unit);
	}
}

static void add_scope(struct analysis *analysis, const struct manager *manager, string_vec *names)
{
	vec_foreach(name, &analysis->snapshot->scope_units) {
		const struct unit *unit = analysis_unit(analysis, manager, *name);

		vec_push(analysis->arena, names, *name);
		for (size_t i = 0; unit && i < unit->triggered_by.count; i++)
			vec_push(analysis->arena, names, unit->triggered_by.items[i]);
	}
}

void units_examine(struct analysis *analysis)
{
	const struct manager *manager = snapshot_system_manager(analysis->snapshot);
	string_vec names = {};

	if (!manager || !analysis->snapshot->scope_has_systemd || !analysis_has_jobs(analysis, manager))
		return;
	add_scope(analysis, manager, &names);
	if (!analysis->snapshot->scoped &&
	    analysis_has(analysis, manager->survey_fact, (struct need){NEED_SURVEY, .pid = manager->pid})) {
		vec_foreach(name, &manager->suspects)
			vec_push(analysis->arena, &names, *name);
		add_often_started(analysis, &names);
	}
	vec_sort_unique(&names, compare_strings);
	vec_foreach(name, &names) {
		const struct unit *unit = analysis_unit(analysis, manager, *name);

		if (unit && text_ends(*name, ".timer")) {
			unit_find_starved_timer(analysis, manager, unit);
		} else if (unit && text_ends(*name, ".service")) {
			unit_find_abandoned(analysis, manager, unit);
			unit_find_restart_loop(analysis, manager, unit);
		}
	}
	analysis->conclusion->verdict.units = (int)names.count;
}
