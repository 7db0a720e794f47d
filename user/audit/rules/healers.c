/* Finds services whose only *healer*, a call from another unit that is meant to bring them back, is a
 * try-restart. That does nothing once they have hit their start limit. */
#include "analyze/units/start_limit_advice.h"
#include "audit/rules/findings.h"
#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"

struct healing {
	const struct job_call *in_vain; /* the most frequent try-restart */
	bool healed;
};

static void note_call(struct healing *healing, const struct job_call *call)
{
	enum request request = job_call_request(call);
	nsec_t period = audit_unit_period(call->caller);

	if (call->target == call->caller ||
	    (request != REQUEST_START && request != REQUEST_RESTART &&
	     (call->request != REQUEST_RELOAD_OR_RESTART || call->only_if_active)))
		return;
	if (!call->only_if_active)
		healing->healed = true;
	else if (!healing->in_vain ||
	         (period && period < (audit_unit_period(healing->in_vain->caller) ?: DURATION_INFINITE)))
		healing->in_vain = call;
}

/* Whether a timer, socket or path starts the unit again, directly or by starting a unit that wants it, or the
 * unit has an action for failure. */
static bool is_revived(const struct audit_unit *unit)
{
	vec_foreach(puller, &unit->related[RELATION_PULLED_BY])
		if (audit_unit_period(puller->unit) && !puller->unit->stays_active)
			return true;
	return unit->related[RELATION_REVIVED_BY].count || unit->handles_failure;
}

static bool exceeds_limit(const struct audit_unit *unit, nsec_t spacing)
{
	return spacing < unit->limit_interval / unit->limit_burst;
}

/* Describes how the unit can be started more often than its limit allows, or returns NULL. */
static const char *way_to_limit(struct arena *arena, const struct audit_unit *unit,
                                const struct audit_unit *healer)
{
	nsec_t period = audit_unit_period(healer);

	if (!unit->limit_interval || !unit->limit_burst)
		return NULL;
	if (unit->restarts_itself && exceeds_limit(unit, unit->restart_delay))
		return arena_printf(arena, "restarts %s after a failure",
		                    duration_format(arena, unit->restart_delay));
	if (period && exceeds_limit(unit, period))
		return arena_printf(arena, "can be restarted every %s by %s", duration_format(arena, period),
		                    healer->name);
	/* How often the healer runs is unknown, so only a limit stricter than systemd's default counts. */
	if (!period && exceeds_limit(unit, 2 * SECOND))
		return arena_printf(arena, "can be restarted by %s whenever that runs", healer->name);
	return NULL;
}

static void report_unit(struct audit_report *report, const struct audit_unit *unit,
                        const struct job_call *call)
{
	struct arena *arena = &report->verdict->arena;
	const char *way = way_to_limit(arena, unit, call->caller);
	struct chain_node shown = audit_unit_node(unit, NODE_UNIT),
			  healer = audit_unit_node(call->caller, NODE_UNIT);
	struct start_limit_case limit = {unit->name,
	                                 call->caller->name,
	                                 audit_unit_period(call->caller),
	                                 unit->limit_interval,
	                                 unit->limit_burst,
	                                 unit->restart_delay,
	                                 unit->restarts_itself,
	                                 unit->old_limit_spelling};
	struct finding finding = {.kind = KIND_UNIT_ABANDONED, .unit = unit->name, .ends = ENDS_NEVER};

	if (!way)
		return;
	finding.summary =
		arena_printf(arena,
	                     "%s can hit its start limit and stay down: its only healer is a %s in %s, "
	                     "which does nothing to a unit that is down",
	                     unit->name, call->verb, call->caller->name);
	finding.fix = start_limit_advice(arena, &limit);
	vec_push(arena, &finding.units, unit->name);
	vec_push(arena, &finding.units, call->caller->name);
	vec_push(arena, &finding.chain,
	         (struct link){shown, healer,
	                       arena_printf(arena, "%s, is allowed %d starts in %s, and then depends on %s",
	                                    way, unit->limit_burst,
	                                    unit->limit_interval == DURATION_INFINITE
	                                            ? "all"
	                                            : duration_format(arena, unit->limit_interval),
	                                    healer.name),
	                       unit->limit_place.file, .line = unit->limit_place.line});
	audit_add_call_links(arena, &finding, call, healer, shown, ", which only restarts a running unit");
	audit_report_add(report, &finding,
	                 arena_printf(arena, "%s healed by %s", audit_general_name(arena, unit),
	                              audit_general_name(arena, call->caller)));
}

void audit_report_healers(struct audit_report *report, const struct audit_system *system)
{
	cleanup(arena_free) struct arena scratch = {};
	struct healing *healings = arena_array(&scratch, struct healing, system->units.count);

	vec_foreach(unit, &system->units)
		vec_foreach(call, &(*unit)->calls)
			if (call->target && !call->polls)
				note_call(&healings[call->target->index], call);
	for (size_t i = 0; i < system->units.count && clock_now() < system->deadline; i++) {
		const struct audit_unit *unit = system->units.items[i];

		if (healings[i].in_vain && !healings[i].healed && unit->file && unit->stays_active &&
		    !is_revived(unit))
			report_unit(report, unit, healings[i].in_vain);
	}
}
