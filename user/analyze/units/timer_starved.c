/* `timer-starved`: a recurring timer that cannot fire again. If the timer's unit has a job, the timer is
 * reported as that job's victim instead. */
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/units/unit_health.h"
#include "analyze/waits/dormancy.h"
#include "base/text.h"

/* A recurring timer can also be used to keep a server up, and a server is not expected to exit. */
static bool is_server(const struct unit *unit, const struct process *main)
{
	vec_foreach(thread, &main->threads)
		if (wait_indefinite_kind(&thread->wait) == WAIT_EPOLL ||
		    wait_indefinite_kind(&thread->wait) == WAIT_EVENTS ||
		    thread->wait.call == SYSCALL_accept || thread->wait.call == SYSCALL_accept4)
			return true;
	return text_is(unit->restart, "always") || !text_in(unit->type, "simple", "exec", "idle");
}

static bool is_long_asleep(struct analysis *analysis, const struct unit *timer, const struct unit *target)
{
	const struct process *main = analysis_process(analysis, target->main_pid);
	process_vec family = {};
	nsec_t since = 0;

	if (!main || !timer->period || analysis->now - timer->state_changed < 2 * timer->period ||
	    is_server(target, main))
		return false;
	vec_push(analysis->arena, &family, main);
	return family_is_dormant(analysis, &family, 0, &since) && analysis_is_old_enough(analysis, since);
}

/* A hang that holds up the timer's service is the cause, and the timer its victim. */
static bool joins_a_finding(struct analysis *analysis, const struct unit *timer, const struct unit *target)
{
	vec_foreach(finding, &analysis->conclusion->verdict.findings) {
		if (finding->certainty == CERTAINTY_RISK || !ints_contain(&finding->pids, target->main_pid))
			continue;
		finding_add_link(analysis->arena, finding,
		                 (struct link){describe_unit(timer->name), describe_unit(target->name),
		                               timer_describe_wait(analysis, timer, target->name),
		                               .victim = true});
		vec_sort_unique(&finding->units, compare_strings);
		return true;
	}
	return false;
}

/* Returns why the timer cannot fire, and sets the finding's advice. Returns NULL if the timer is healthy. */
static const char *diagnose(struct analysis *analysis, const struct manager *manager,
                            const struct unit *timer, const struct unit *target, struct finding *finding)
{
	struct arena *arena = analysis->arena;
	bool running = text_is(timer->sub_state, "running");

	if (text_is(timer->sub_state, "failed")) {
		finding->unblock = manager_unit_command(arena, manager, "restart", timer->name);
		finding->fix =
			arena_printf(arena, "see in its journal why %s could not be queued", target->name);
		return arena_printf(arena, "has failed (%s), and so no longer starts %s", timer->result,
		                    target->name);
	}
	if (text_is(timer->sub_state, "elapsed")) {
		finding->unblock = manager_unit_command(arena, manager, "start --no-block", target->name);
		finding->unblock_effect = "runs it now, which gives the timer a run to count from";
		finding->fix = arena_printf(
			arena, "give %s a first run with OnActiveSec=, or use OnCalendar=", timer->name);
		return arena_printf(arena, "counts from the last run of %s, and there has been none",
		                    target->name);
	}
	finding->unblock = manager_unit_command(arena, manager, "stop", target->name);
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
	if (!target || joins_a_finding(analysis, unit, target))
		return;
	why = diagnose(analysis, manager, unit, target, &finding);
	if (!why || !analysis_is_old_enough(analysis, finding.since))
		return;
	finding.summary = arena_printf(analysis->arena, "%s cannot fire again, so %s no longer runs",
	                               unit_title(analysis->arena, manager, unit->name), target->name);
	finding.timeline = unit_timeline(analysis, manager, target->name);
	finding_add_link(analysis->arena, &finding,
	                 (struct link){describe_unit(unit->name), describe_unit(target->name), .why = why});
	unit_conclude(analysis, manager, &finding,
	              arena_printf(analysis->arena, "%s %" PRId64, unit->name, unit->state_changed),
	              unit->name);
}

const struct finding_class timer_starved_class = {.has_recovered = fault_has_cleared};
