#include "analyze/units/last_run.h"

#include <sys/wait.h>

#include "base/text.h"

static const char *describe_exit(struct arena *arena, int code, int status)
{
	if (code == CLD_EXITED)
		return arena_printf(arena, "exited with status %d", status);
	if (code == CLD_KILLED || code == CLD_DUMPED)
		return arena_printf(arena, "was killed by %s%s", signal_name(arena, status),
		                    code == CLD_DUMPED ? ", and dumped core" : "");
	return NULL;
}

/* A command that failed before the main process began is not part of that run. */
static bool failed_in_other_command(const struct unit *unit)
{
	return unit->failed_command && unit->failed_at >= unit->main_started &&
	       (!unit->main_code || unit->failed_at > unit->main_exited ||
	        !text_after(unit->failed_command, "ExecStart="));
}

const char *last_run_exit(struct arena *arena, const struct unit *unit)
{
	const char *exit = failed_in_other_command(unit)
	                           ? describe_exit(arena, unit->failed_code, unit->failed_status)
	                           : NULL;

	if (exit)
		return arena_printf(arena, "ran %s, which %s", unit->failed_command, exit);
	return describe_exit(arena, unit->main_code, unit->main_status) ?: "ended";
}

void last_run_add(struct analysis *analysis, const struct manager *manager, const struct unit *unit,
                  struct finding *finding)
{
	struct arena *arena = analysis->arena;

	if (unit->main_code || failed_in_other_command(unit))
		finding->exit = arena_printf(
			arena, "%s%s", last_run_exit(arena, unit),
			!unit->result || text_in(unit->result, "success", "exit-code", "signal", "core-dump")
				? ""
				: arena_printf(arena, " (%s)", unit->result));
	else
		finding->exit = describe_exit(arena, unit->logged_code, unit->logged_status);
	finding->log = unit->log;
	if (unit->log_fact.state == FACT_UNASKED && analysis_has_revision(analysis, REVISION_UNITS))
		analysis_need(analysis, (struct need){NEED_UNIT_LOG, manager->pid, .unit = unit->name});
	if (unit->log_fact.state == FACT_FAILED)
		vec_push(arena, &finding->notes,
		         arena_printf(arena, "Its lines in the journal could not be read: %s.",
		                      strerror(unit->log_fact.error)));
}
