/* A service that dies soon after each start, and whose start limit will never stop that. */
#include "analyze/party.h"
#include "analyze/unit_health.h"
#include "base/clock.h"
#include "base/text.h"

#define SHORT_RUN MINUTE
#define RAPID_TURN (10 * SECOND)
enum {
	FEWEST_RESTARTS = 3,
	SURE_RESTARTS = 5
};

/* From one start to the next; 0 if unknown. NRestarts never decays, so it says nothing by itself. */
static nsec_t turn_length(const struct unit *unit, const event_vec *timeline)
{
	nsec_t last = 0, before = 0;

	if (unit->last_run)
		return unit->last_run + unit->restart_delay;
	/* It fails before it gets as far as its main process. */
	if (!unit->main_started && text_after(unit->sub_state, "auto-restart"))
		return unit->restart_delay + 1;
	vec_foreach(event, timeline)
		if (event->kind == EVENT_JOB_INSTALLED) {
			before = last;
			last = event->time;
		}
	return before ? last - before : 0;
}

static bool limit_will_stop(const struct unit *unit, nsec_t turn)
{
	return unit->start_limit_burst && unit->start_limit_interval &&
	       unit->restarts <= unit->start_limit_burst &&
	       turn < unit->start_limit_interval / unit->start_limit_burst;
}

void unit_find_restart_loop(struct analysis *analysis, unused const struct manager *manager,
                            const struct unit *unit)
{
	struct arena *arena = analysis->arena;
	struct finding finding = {.kind = KIND_RESTART_LOOP,
	                          .certainty = CERTAINTY_SUSPECTED,
	                          .ends = ENDS_UNKNOWN,
	                          .since_is_lower_bound = true,
	                          .unit = unit->name};
	bool between_runs = text_after(unit->sub_state, "auto-restart");
	nsec_t turn, lasted;

	if (unit->restarts < FEWEST_RESTARTS || text_in(unit->active_state, "failed", "inactive"))
		return;
	finding.timeline = unit_timeline(analysis, unit->name);
	turn = turn_length(unit, &finding.timeline);
	if (!turn || turn - unit->restart_delay > SHORT_RUN || limit_will_stop(unit, turn) ||
	    (!between_runs && analysis->now - unit->main_started > MAX(3 * MIN(turn, HOUR), RAPID_TURN)))
		return;
	/* A worker that exits cleanly now and then, to be started anew, is a design. */
	if (turn >= RAPID_TURN && (!between_runs || text_is(unit->result, "success")))
		return;
	/* Only the last turns are known to have been short. */
	lasted = MIN(turn, DAY) * MIN(unit->restarts, SURE_RESTARTS);
	finding.since = MAX(analysis->now - lasted, 1);
	if (unit->restarts < SURE_RESTARTS && lasted < analysis->snapshot->min_age)
		return;
	finding.summary = arena_printf(arena, "%s dies and is restarted about every %s, %d times so far",
	                               unit->name, duration_format(arena, turn), unit->restarts);
	finding_add_link(
		arena, &finding,
		(struct link){
			party_of_unit(unit->name), party_of_unit(unit->name),
			arena_printf(arena,
	                             "is started again by Restart=%s, and its start limit never stops that",
	                             unit->restart),
			.file = unit->fragment && *unit->fragment ? unit->fragment : NULL});
	finding.unblock = unit_command(arena, "stop", unit->name);
	finding.unblock_effect = "leaves it down";
	finding.fix = arena_printf(arena,
	                           "see in its journal why %s exits; slow the loop with RestartSec=, or give "
	                           "it a StartLimitIntervalSec= "
	                           "longer than StartLimitBurst= such turns",
	                           unit->name);
	finding_conclude(analysis, &finding, unit->name, unit->name);
}
