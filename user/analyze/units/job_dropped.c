/* `job-dropped`: systemd has deleted a start job to break a cycle of orderings, and the unit has stayed down.
 */
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/units/unit_health.h"
#include "base/text.h"

static bool has_drops(struct analysis *analysis, const struct manager *manager)
{
	const struct drops *drops = &manager->drops;

	if (drops->fact.state == FACT_UNASKED)
		analysis_need(analysis, (struct need){NEED_DROPPED_JOBS, .pid = manager->pid});
	else if (drops->fact.state == FACT_FAILED || drops->has_no_journal)
		analysis_gap(analysis,
		             (struct gap){GAP_SYSTEMD, "the journal",
		                          arena_printf(analysis->arena,
		                                       "%s, so a job that systemd has dropped cannot be seen",
		                                       drops->has_no_journal
		                                               ? "it has nothing of this boot"
		                                               : arena_printf(analysis->arena,
		                                                              "it cannot be read (%s)",
		                                                              strerror(drops->fact.error))),
		                          "see whether `journalctl -b` works; `hangsnoop audit` finds such "
		                          "cycles without it",
		                          .blind = !drops->has_no_journal});
	return drops->jobs.count;
}

static bool touches_scope(const struct analysis *analysis, const struct dropped_job *drop)
{
	vec_foreach(name, &analysis->snapshot->scope_units)
		if (text_is(*name, drop->unit) || strings_contain(&drop->cycle, *name))
			return true;
	return false;
}

/* A unit that nothing wants any more has been unloaded, and so is not known. */
static bool has_stayed_down(struct analysis *analysis, const struct manager *manager,
                            const struct dropped_job *drop)
{
	const struct unit *unit = analysis_unit(analysis, manager, drop->unit);

	return unit && text_is(unit->active_state, "inactive") && text_is(unit->load_state, "loaded") &&
	       !manager_find_unit_job(manager, drop->unit) &&
	       MAX(unit->inactive_exited, unit->condition_checked) < drop->time;
}

/* Adds a link for each order of the cycle, from the dropped unit on. Returns the advice. */
static const char *add_cycle(struct analysis *analysis, const struct manager *manager,
                             const struct dropped_job *drop, struct finding *finding)
{
	const string_vec *cycle = &drop->cycle;
	struct arena *arena = analysis->arena;
	bool is_lifted = false, has_implicit = false;
	size_t first = 0;

	while (first < cycle->count && !text_is(cycle->items[first], drop->unit))
		first++;
	for (size_t i = 0; i < cycle->count; i++) {
		const char *unit = cycle->items[(first + i) % cycle->count],
			   *next = cycle->items[(first + i + 1) % cycle->count];
		const struct ordering *ordering = analysis_ordering(analysis, manager, unit, next, true);
		struct link link = {
			describe_unit(unit), describe_unit(next),
			.why = arena_printf(arena, "%s after %s",
		                            ordering && ordering->is_lifted ? "no longer comes" : "comes",
		                            next)};

		if (ordering && !ordering->is_lifted) {
			link.why = arena_printf(arena, "%s: %s", link.why, ordering_reason(ordering, unit));
			link.file = ordering->file;
			link.line = ordering->line;
			has_implicit |= !ordering->setting;
		}
		is_lifted |= ordering && ordering->is_lifted;
		finding_add_link(arena, finding, link);
	}
	if (is_lifted)
		return "none is needed: the cycle has been removed since";
	return arena_printf(arena,
	                    "remove one of the After= or Before= lines of the cycle%s; until then, systemd "
	                    "may drop another of its jobs next time",
	                    has_implicit ? ", or set DefaultDependencies=no in a unit that has to start early"
	                                 : "");
}

static void report(struct analysis *analysis, const struct manager *manager, const struct dropped_job *drop)
{
	struct arena *arena = analysis->arena;
	struct finding finding = {.kind = KIND_JOB_DROPPED,
	                          .certainty = CERTAINTY_SUSPECTED,
	                          .since = drop->time,
	                          .unit = drop->unit};
	string_vec members = {};

	finding.summary = arena_printf(
		arena, "%s was never started: systemd dropped its job to break a cycle of orderings",
		unit_title(arena, manager, drop->unit));
	finding.fix = add_cycle(analysis, manager, drop, &finding);
	if (!finding.chain.count)
		finding_add_link(arena, &finding,
		                 (struct link){describe_unit(drop->unit),
		                               (struct chain_node){NODE_UNIT, .name = "systemd"},
		                               .why = "is in a cycle that the journal no longer has: "
		                                      "`hangsnoop audit` shows it"});
	vec_push(arena, &finding.units, drop->unit);
	vec_push(arena, &finding.notes,
	         "It is inactive and not failed, so `systemctl --failed` does not list it. Units that "
	         "require it were dropped with it.");
	finding.unblock = manager_unit_command(arena, manager, "start --no-block", drop->unit);
	finding.unblock_effect = "starts it now, after the units that should have come after it";
	vec_foreach(name, &drop->cycle)
		vec_push(arena, &members, *name);
	vec_sort_unique(&members, compare_strings);
	unit_conclude(analysis, manager, &finding, drop->unit,
	              members.count ? text_join(arena, &members, " ") : drop->unit);
}

void manager_find_dropped_jobs(struct analysis *analysis, const struct manager *manager, bool is_whole)
{
	if (!has_drops(analysis, manager))
		return;
	vec_foreach(drop, &manager->drops.jobs)
		if ((is_whole || touches_scope(analysis, drop)) && has_stayed_down(analysis, manager, drop))
			report(analysis, manager, drop);
}

const struct finding_class job_dropped_class = {.has_recovered = fault_has_cleared};
