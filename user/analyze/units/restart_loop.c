/* `restart-loop`: a service that dies soon after each start, and whose start limit will never stop that. */
#include "analyze/graph/describe.h"
#include "analyze/units/last_run.h"
#include "analyze/units/unit_health.h"
#include "base/duration.h"
#include "base/text.h"

#define SHORT_RUN MINUTE
#define RAPID_TURN (10 * SECOND)
/* Ten times the default of RestartSec=. */
#define CHOSEN_DELAY SECOND
enum {
	FEWEST_RESTARTS = 3,
	SURE_RESTARTS = 5
};

/* A *turn* is the time from one start to the next; 0 if unknown. NRestarts never decays, so it does not show
 * a loop by itself. */
static nsec_t turn_length(const struct unit *unit, const event_vec *timeline)
{
	nsec_t last = 0, before = 0;

	if (unit->last_run)
		return unit->last_run + unit->restart_delay;
	/* The service fails before its main process starts. */
	if (!unit->main_started && text_after(unit->sub_state, "auto-restart"))
		return unit->restart_delay + 1;
	vec_foreach(event, timeline)
		if (event->kind == EVENT_JOB_INSTALLED) {
			before = last;
			last = event->time;
		}
	return before ? last - before : 0;
}

static bool limit_will_stop(const struct unit *unit, int restarts, nsec_t turn)
{
	return unit->start_limit_burst && unit->start_limit_interval && restarts <= unit->start_limit_burst &&
	       turn < unit->start_limit_interval / unit->start_limit_burst;
}

/* If systemd does not count restarts, count them in the traced events. A manual restart is queued while the
 * service is active; a restart by Restart= is queued in the auto-restart state, which
 * counts as activating. */
static int restarts_of(const struct analysis *analysis, const struct unit *unit)
{
	const char *state = NULL;
	int seen = 0;

	if (!unit->restarts_uncounted || text_is(unit->restart, "no"))
		return unit->restarts;
	vec_foreach(event, &analysis->snapshot->history) {
		if (!text_is(event->unit, unit->name))
			continue;
		state = event->kind == EVENT_UNIT_STATE ? event->outcome : state;
		seen += event->kind == EVENT_JOB_INSTALLED && text_is(state, "activating");
	}
	return MAX(unit->restarts, seen);
}

/* A single scan reports this as a gap. `watch` does not need to, since it will see further restarts. */
static void note_too_few_restarts(struct analysis *analysis, const struct unit *unit)
{
	if (unit->restarts_uncounted && !analysis->snapshot->settle && !text_is(unit->result, "success") &&
	    text_after(unit->sub_state, "auto-restart") && unit->restart_delay < SHORT_RUN)
		analysis_gap(
			analysis,
			(struct gap){GAP_NOT_EXAMINED, unit->name,
		                     "it has failed and is about to be restarted, and this systemd does not "
		                     "count restarts, so a loop cannot be told from one failure",
		                     "run `hangsnoop watch`, which counts them", .blind = true});
}

void unit_find_restart_loop(struct analysis *analysis, const struct manager *manager, const struct unit *unit)
{
	struct arena *arena = analysis->arena;
	struct finding finding = {.kind = KIND_RESTART_LOOP,
	                          .certainty = CERTAINTY_SUSPECTED,
	                          .ends = ENDS_UNKNOWN,
	                          .since_is_lower_bound = true,
	                          .unit = unit->name};
	bool between_runs = text_after(unit->sub_state, "auto-restart");
	int restarts = restarts_of(analysis, unit);
	nsec_t turn, lasted;

	if ((restarts < FEWEST_RESTARTS && !unit->restarts_uncounted) ||
	    text_in(unit->active_state, "failed", "inactive"))
		return;
	finding.timeline = unit_timeline(analysis, manager, unit->name);
	turn = turn_length(unit, &finding.timeline);
	if (!turn || turn - unit->restart_delay > SHORT_RUN || limit_will_stop(unit, restarts, turn) ||
	    (!between_runs && analysis->now - unit->main_started > MAX(3 * MIN(turn, HOUR), RAPID_TURN)))
		return;
	/* A worker or a poller that exits cleanly, and is restarted after a while, does so by design. */
	if ((turn >= RAPID_TURN || unit->restart_delay >= CHOSEN_DELAY) &&
	    (!between_runs || text_is(unit->result, "success")))
		return;
	/* Only the last turns are known to have been short. */
	lasted = MIN(turn, DAY) * MIN(restarts, SURE_RESTARTS);
	finding.since = MAX(analysis->now - lasted, 1);
	if (restarts < FEWEST_RESTARTS ||
	    (restarts < SURE_RESTARTS && lasted < analysis->snapshot->min_age)) {
		note_too_few_restarts(analysis, unit);
		return;
	}
	finding.summary =
		arena_printf(arena, "%s dies and is restarted about every %s, %d times so far",
	                     unit_title(arena, manager, unit->name), duration_format(arena, turn), restarts);
	finding_add_link(
		arena, &finding,
		(struct link){
			describe_unit(unit->name), describe_unit(unit->name),
			arena_printf(arena,
	                             "is started again by Restart=%s, and its start limit never stops that",
	                             unit->restart),
			.file = unit->fragment && *unit->fragment ? unit->fragment : NULL});
	finding.unblock = manager_unit_command(arena, manager, "stop", unit->name);
	finding.unblock_effect = "leaves it down";
	finding.fix = arena_printf(arena,
	                           "see in its journal why %s exits; slow the loop with RestartSec=, or give "
	                           "it a %s longer than StartLimitBurst= such turns",
	                           unit->name,
	                           unit->old_start_limit ? "StartLimitInterval=, under [Service],"
	                                                 : "StartLimitIntervalSec=");
	last_run_add(analysis, manager, unit, &finding);
	unit_conclude(analysis, manager, &finding, unit->name, unit->name);
}

/* The finding is missing from any scan that catches the service in a longer run, so wait before
 * calling it recovered. */
static bool has_recovered(const struct snapshot *snapshot, const struct finding *finding, nsec_t absent_for)
{
	const struct manager *manager = unit_finding_manager(snapshot, finding);
	const struct unit *unit = manager && finding->unit ? manager_find_unit(manager, finding->unit) : NULL;

	return absent_for >= SHORT_RUN || !manager ||
	       (unit && (unit->fact.state == FACT_GONE || text_in(unit->active_state, "inactive", "failed")));
}

const struct finding_class restart_loop_class = {.has_recovered = has_recovered};
