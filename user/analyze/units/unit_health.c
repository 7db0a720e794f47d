#include "analyze/units/unit_health.h"

#include "analyze/waits/user_managers.h"
#include "base/text.h"

#define RECENT (5 * MINUTE)
enum {
	LONGEST_TIMELINE = 16,
	MANY_JOBS = 3
};

event_vec unit_timeline(struct analysis *analysis, const struct manager *manager, const char *unit)
{
	event_vec timeline = {};
	size_t extra;

	vec_foreach(event, &analysis->snapshot->history)
		if (!manager->is_user && text_is(event->unit, unit))
			vec_push(analysis->arena, &timeline, *event);
	extra = timeline.count - MIN(timeline.count, LONGEST_TIMELINE);
	return extra ? (event_vec){timeline.items + extra, LONGEST_TIMELINE, LONGEST_TIMELINE} : timeline;
}

void unit_conclude(struct analysis *analysis, const struct manager *manager, struct finding *finding,
                   const char *occurrence, const char *cause)
{
	struct arena *arena = analysis->arena;

	if (!manager->is_user)
		return finding_conclude(analysis, finding, occurrence, cause);
	vec_push(arena, &finding->units, arena_printf(arena, "user@%d.service", manager->uid));
	finding_conclude(analysis, finding, arena_printf(arena, "user %d %s", manager->uid, occurrence),
	                 arena_printf(arena, "user %s", cause));
}

const struct manager *unit_finding_manager(const struct snapshot *snapshot, const struct finding *finding)
{
	vec_foreach(name, &finding->units)
		if (!text_is(*name, finding->unit ?: "") && user_of_unit(*name) >= 0)
			return snapshot_user_manager(snapshot, user_of_unit(*name));
	return snapshot_system_manager(snapshot);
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

static void examine_manager(struct analysis *analysis, const struct manager *manager)
{
	bool is_whole = manager->is_user || !analysis->snapshot->scoped;
	string_vec names = {};

	if (!manager->is_user)
		add_scope(analysis, manager, &names);
	if (is_whole &&
	    analysis_has(analysis, manager->survey_fact, (struct need){NEED_SURVEY, .pid = manager->pid})) {
		vec_foreach(name, &manager->suspects)
			vec_push(analysis->arena, &names, *name);
		if (!manager->is_user)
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
	analysis->conclusion->verdict.units += (int)names.count;
	if (analysis_has_revision(analysis, REVISION_UNITS))
		manager_find_dropped_jobs(analysis, manager, is_whole);
}

void units_examine(struct analysis *analysis)
{
	vec_foreach(manager, &analysis->snapshot->managers)
		if (analysis->snapshot->scope_has_systemd &&
		    (!manager->is_user || user_manager_is_in_scope(analysis, manager)) &&
		    analysis_has_jobs(analysis, manager))
			examine_manager(analysis, manager);
}
