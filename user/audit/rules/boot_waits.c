/* Finds units that wait for the end of boot while they hold a job of that boot. systemd declares boot over
 * only when no job at all is left, so the unit need not be ordered before any target. */
#include "audit/rules/findings.h"

struct boot_jobs {
	struct arena *arena;
	struct dependency *reasons; /* by unit: why it has a job during boot; `why` is NULL if it has none */
	VEC(const struct audit_unit *) queue;
};

static void add_job(struct boot_jobs *jobs, const struct audit_unit *unit, const char *why,
                    struct place place)
{
	if (!unit || !unit->loadable || jobs->reasons[unit->index].why)
		return;
	jobs->reasons[unit->index] = (struct dependency){.why = why, .place = place};
	vec_push(jobs->arena, &jobs->queue, unit);
}

static void add_jobs_of(struct boot_jobs *jobs, const struct audit_unit *unit)
{
	vec_foreach(pull, &unit->related[RELATION_PULLS])
		if (!pull->only_checks)
			add_job(jobs, pull->unit, pull->why, pull->place);
	vec_foreach(trigger, &unit->related[RELATION_REVIVES])
		add_job(jobs, trigger->unit, arena_printf(jobs->arena, "%s can start it by then", unit->name),
		        trigger->place);
	/* A call adds its job to boot's even with --no-block. */
	vec_foreach(call, &unit->calls)
		if (call->target && call->exec->holds == HOLDS_START && !call->only_if_active &&
		    !call->polls &&
		    (call->request == REQUEST_START || call->request == REQUEST_RESTART ||
		     call->request == REQUEST_RELOAD_OR_RESTART))
			add_job(jobs, call->target, arena_printf(jobs->arena, "%s starts it", unit->name),
			        call->place);
}

static bool waits_for_boot(const struct job_call *call)
{
	return call->request == REQUEST_END_OF_BOOT && call->target && job_call_blocks(call) &&
	       call->exec->holds == HOLDS_START;
}

/* In a partial tree, a unit that nothing starts must be started by something on the host, perhaps at boot. */
static void note_unknown_starter(struct arena *arena, struct audit_unit *unit)
{
	if (unit->related[RELATION_PULLED_BY].count || unit->related[RELATION_REVIVED_BY].count)
		return;
	vec_foreach(call, &unit->calls)
		if (waits_for_boot(call))
			gap_add(arena, &unit->gaps,
			        (struct gap){
					GAP_NOT_EXAMINED,
					arena_printf(arena, "%s:%d", call->place.file, call->place.line),
					arena_printf(arena,
			                             "%s waits for the end of boot, and the tree does not "
			                             "show whether boot starts it",
			                             unit->name),
					"add the unit that starts it to the tree, or audit the whole system",
					.blind = true});
}

void audit_report_boot_waits(struct audit_report *report, const struct audit_system *system)
{
	cleanup(arena_free) struct arena scratch = {};
	struct boot_jobs jobs = {&scratch,
	                         .reasons = arena_array(&scratch, struct dependency, system->units.count)};

	add_job(&jobs, system->default_target, "it is the default target", (struct place){});
	for (size_t i = 0; i < jobs.queue.count; i++) {
		const struct audit_unit *unit = jobs.queue.items[i];

		add_jobs_of(&jobs, unit);
		vec_foreach(call, &unit->calls) {
			struct wait_step steps[] = {
				{unit, call->target, .call = call},
				{call->target, unit, .origin = ORIGIN_BOOT,
			         .ordering = &jobs.reasons[unit->index]},
			};

			if (waits_for_boot(call))
				audit_report_cycle(report,
				                   &(wait_step_vec){steps, .count = ARRAY_SIZE(steps)});
		}
	}
	vec_foreach(unit, &system->units)
		if (system->partial && !jobs.reasons[(*unit)->index].why)
			note_unknown_starter(&report->verdict->arena, *unit);
}
