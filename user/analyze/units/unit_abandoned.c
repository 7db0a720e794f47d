/* `unit-abandoned`: a service that failed, was not stopped on purpose, and that nothing will start. */
#include "analyze/graph/describe.h"
#include "analyze/units/last_run.h"
#include "analyze/units/start_limit_advice.h"
#include "analyze/units/unit_health.h"
#include "base/text.h"

/* Assume for this long that an OnFailure= job is queued: the jobs may have been listed before the failure. */
#define HANDLER_QUEUED (2 * SECOND)
#define LONGEST_HANDLER (10 * MINUTE)

/* Result= keeps the first failure, so it seldom names the limit. NRestarts never decays, so a restart must
 * also have begun since the last exit. */
static bool hit_start_limit(const struct unit *unit)
{
	return text_in(unit->result, "start-limit-hit", "start-limit") ||
	       (!text_is(unit->restart, "no") && unit->start_limit_burst && unit->start_limit_interval &&
	        unit->restarts >= unit->start_limit_burst && unit->inactive_exited >= unit->main_exited);
}

/* No property records a deliberate stop. But a stopped service leaves the active state before its
 * main process exits. */
static bool was_stopped(const struct unit *unit)
{
	if (text_in(unit->result, "watchdog", "oom-kill") ||
	    (text_is(unit->result, "timeout") && unit->runtime_limit))
		return false;
	return unit->active_entered >= unit->inactive_exited && unit->active_exited >= unit->main_started &&
	       unit->active_exited < unit->main_exited;
}

/* Oneshot and transient services usually run on demand, and D-Bus starts its own services again when
 * they are needed. */
static bool is_meant_to_stay_up(const struct unit *unit, bool limited)
{
	bool restarts_itself = !text_is(unit->restart, "no");

	if (text_is(unit->type, "oneshot"))
		return limited && (restarts_itself || unit->remain_after_exit);
	return limited || (!text_is(unit->type, "dbus") && (!unit->transient || restarts_itself));
}

/* A unit that cannot be read counts as active. */
static bool any_is_active(struct analysis *analysis, const struct manager *manager, const string_vec *names)
{
	vec_foreach(name, names) {
		const struct unit *unit = analysis_unit(analysis, manager, *name);

		if (!unit || text_is(unit->active_state, "active"))
			return true;
	}
	return false;
}

/* A unit started by OnFailure= may bring the service back, so wait while it is working. If it runs for longer
 * than LONGEST_HANDLER, it is taken to be a replacement for the service and no longer counts. */
static bool is_being_handled(struct analysis *analysis, const struct manager *manager,
                             const struct unit *unit)
{
	nsec_t failed_for = analysis->now - unit->state_changed;

	vec_foreach(name, &unit->on_failure) {
		const struct unit *handler;

		if (failed_for < HANDLER_QUEUED || manager_find_unit_job(manager, *name))
			return true;
		handler = manager_find_unit(manager, *name);
		if (handler && handler->fact.state == FACT_GONE)
			continue;
		handler = analysis_unit(analysis, manager, *name);
		if (!handler || text_is(handler->active_state, "activating") ||
		    (text_is(handler->sub_state, "running") && failed_for < LONGEST_HANDLER &&
		     handler->main_started >= unit->main_exited))
			return true;
	}
	return false;
}

static nsec_t healer_period(struct analysis *analysis, const struct manager *manager,
                            const struct event *last, const struct event *before)
{
	const struct unit *healer = analysis_unit(analysis, manager, last->caller_unit);

	for (size_t i = 0; healer && i < healer->triggered_by.count; i++) {
		const struct unit *timer = analysis_unit(analysis, manager, healer->triggered_by.items[i]);

		if (timer && timer->period)
			return timer->period;
	}
	return before && text_is(before->caller_unit, last->caller_unit ?: "") ? last->time - before->time
	                                                                       : 0;
}

static void add_healer(struct analysis *analysis, const struct event *noop, const struct unit *unit,
                       struct finding *finding)
{
	struct chain_node healer = {NODE_PROCESS, .name = noop->program ?: "a caller"};

	finding_add_link(
		analysis->arena, finding,
		(struct link){noop->caller_unit ? describe_unit(noop->caller_unit) : healer,
	                      describe_unit(unit->name),
	                      arena_printf(analysis->arena,
	                                   "calls %s on %s%s, which does nothing to a unit that is down",
	                                   noop->job_type ?: "try-restart", unit->name,
	                                   noop->pid ? arena_printf(analysis->arena, " (last as pid %d, %s)",
	                                                            noop->pid, healer.name)
	                                             : ""),
	                      .victim = true});
}

void unit_find_abandoned(struct analysis *analysis, const struct manager *manager, const struct unit *unit)
{
	struct arena *arena = analysis->arena;
	struct finding finding = {
		.kind = KIND_UNIT_ABANDONED, .since = unit->state_changed, .unit = unit->name};
	struct start_limit_case advice = {unit->name,
	                                  .limit_interval = unit->start_limit_interval,
	                                  .limit_burst = unit->start_limit_burst,
	                                  .restart_delay = unit->restart_delay,
	                                  .restarts_itself = !text_is(unit->restart, "no"),
	                                  .old_spelling = unit->old_start_limit};
	const struct event *noop = NULL, *noop_before = NULL;
	bool limited = hit_start_limit(unit);

	if (!text_is(unit->active_state, "failed") || !text_is(unit->load_state, "loaded") ||
	    manager_find_unit_job(manager, unit->name))
		return;
	finding.timeline = unit_timeline(analysis, manager, unit->name);
	vec_foreach(event, &finding.timeline)
		if (event->kind == EVENT_JOB_NOOP && event->time >= unit->state_changed) {
			noop_before = noop;
			noop = event;
		}
	if ((!limited && was_stopped(unit)) || (!noop && !is_meant_to_stay_up(unit, limited)))
		return;
	if (any_is_active(analysis, manager, &unit->triggered_by) ||
	    any_is_active(analysis, manager, &unit->upheld_by) || is_being_handled(analysis, manager, unit) ||
	    (!limited && !noop && !analysis_is_old_enough(analysis, finding.since)))
		return;
	finding.certainty = limited && noop ? CERTAINTY_PROVEN : CERTAINTY_SUSPECTED;
	finding.summary = arena_printf(arena, "%s is down, %s, and nothing will start it",
	                               unit_title(arena, manager, unit->name),
	                               limited ? "having hit its start limit" : "having failed");
	finding_add_link(
		arena, &finding,
		(struct link){describe_unit(unit->name), (struct chain_node){NODE_UNIT, .name = "systemd"},
	                      limited ? arena_printf(arena, "%s, and systemd gave up after %d starts",
	                                             last_run_exit(arena, unit), unit->start_limit_burst)
	                              : arena_printf(arena, "%s (%s), and Restart=%s does not bring it back",
	                                             last_run_exit(arena, unit), unit->result, unit->restart),
	                      .file = unit->fragment && *unit->fragment ? unit->fragment : NULL});
	if (noop) {
		add_healer(analysis, noop, unit, &finding);
		advice.healer = noop->caller_unit ?: noop->program;
		advice.healer_period = healer_period(analysis, manager, noop, noop_before);
	}
	finding.unblock = arena_printf(arena, "%s && %s",
	                               manager_unit_command(arena, manager, "reset-failed", unit->name),
	                               manager_unit_command(arena, manager, "restart", unit->name));
	finding.unblock_effect = "it fails again unless the cause is gone";
	finding.fix = arena_printf(arena, "%s%s", start_limit_advice(arena, &advice),
	                           manager->is_user ? " Give each systemctl --user." : "");
	last_run_add(analysis, manager, unit, &finding);
	unit_conclude(analysis, manager, &finding,
	              arena_printf(arena, "%s %" PRId64, unit->name, unit->main_started), unit->name);
}

const struct finding_class unit_abandoned_class = {.has_recovered = fault_has_cleared};
