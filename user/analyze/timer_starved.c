/* A recurring timer that cannot fire again. One whose unit has a job is that job's victim instead. */
#include "analyze/party.h"
#include "analyze/unit_health.h"
#include "base/text.h"

static bool is_long_asleep(struct analysis *analysis, const struct unit *timer, const struct unit *target)
{
	const struct process *main = analysis_process(analysis, target->main_pid);
	const process_vec *children;

	if (!main || !timer->period || analysis->now - timer->state_changed < 2 * timer->period)
		return false;
	/* Consulting a child puts it in the evidence, where it must still be seen to have one. */
	children = &analysis_relatives(analysis, main)->children;
	if (children->count && analysis_relatives(analysis, children->items[0]))
		return false;
	vec_foreach(thread, &main->threads)
		if (thread->wait.kind == WAIT_TIMEOUT)
			return false;
	return analysis_is_ripe(analysis, process_last_ran(main));
}

/* Returns why, having set the advice; or NULL if the timer is as it should be. */
static const char *diagnose(struct analysis *analysis, const struct unit *timer, const struct unit *target,
                            struct finding *finding)
{
	struct arena *arena = analysis->arena;
	bool running = text_is(timer->sub_state, "running");

	if (text_is(timer->sub_state, "failed")) {
		finding->unblock = unit_command(arena, "restart", timer->name);
		finding->fix =
			arena_printf(arena, "see in its journal why %s could not be queued", target->name);
		return arena_printf(arena, "has failed (%s), and so no longer starts %s", timer->result,
		                    target->name);
	}
	if (text_is(timer->sub_state, "elapsed")) {
		finding->unblock = unit_command(arena, "start --no-block", target->name);
		finding->unblock_effect = "runs it now, which gives the timer a run to count from";
		finding->fix = arena_printf(
			arena, "give %s a first run with OnActiveSec=, or use OnCalendar=", timer->name);
		return arena_printf(arena, "counts from the last run of %s, and there has been none",
		                    target->name);
	}
	finding->unblock = unit_command(arena, "stop", target->name);
	finding->unblock_effect = "runs its stop commands, and lets the timer fire again";
	if (running && text_is(target->sub_state, "exited")) {
		finding->fix = arena_printf(arena, "remove RemainAfterExit= from %s", target->name);
		return arena_printf(arena,
		                    "waits for %s to become inactive, which RemainAfterExit=yes prevents",
		                    target->name);
	}
	finding->fix = arena_printf(arena, "set RuntimeMaxSec= in %s, and find out why it does not exit",
	                            target->name);
	return running && text_is(target->sub_state, "running") && !target->runtime_limit &&
	                       is_long_asleep(analysis, timer, target)
	               ? arena_printf(arena,
	                              "waits for %s to end, whose process sleeps with nothing due to wake it",
	                              target->name)
	               : NULL;
}

void unit_find_starved_timer(struct analysis *analysis, const struct manager *manager,
                             const struct unit *unit)
{
	struct finding finding = {.kind = KIND_TIMER_STARVED,
	                          .certainty = CERTAINTY_SUSPECTED,
	                          .since = unit->state_changed,
	                          .unit = unit->name};
	const struct unit *target;
	const char *why;

	if (!unit->recurs || !unit->triggers.count ||
	    !text_in(unit->sub_state, "running", "elapsed", "failed") ||
	    manager_find_unit_job(manager, unit->triggers.items[0]))
		return;
	target = analysis_unit(analysis, manager, unit->triggers.items[0]);
	why = target ? diagnose(analysis, unit, target, &finding) : NULL;
	if (!why || !analysis_is_ripe(analysis, finding.since))
		return;
	finding.summary = arena_printf(analysis->arena, "%s cannot fire again, so %s no longer runs",
	                               unit->name, target->name);
	finding.timeline = unit_timeline(analysis, target->name);
	finding_add_link(analysis->arena, &finding,
	                 (struct link){party_of_unit(unit->name), party_of_unit(target->name), .why = why});
	finding_conclude(analysis, &finding,
	                 arena_printf(analysis->arena, "%s %" PRId64, unit->name, unit->state_changed),
	                 unit->name);
}
