#include "analyze/waits/user_managers.h"

#include "base/text.h"

static bool is_in_scope(const struct analysis *analysis, const struct process *process)
{
	return analysis_has_revision(analysis, REVISION_UNITS) && analysis->snapshot->scope_has_systemd &&
	       process && process->in_scope;
}

bool user_manager_is_in_scope(struct analysis *analysis, const struct manager *manager)
{
	return manager->is_user && is_in_scope(analysis, analysis_process(analysis, manager->pid));
}

static void add_gap(struct analysis *analysis, const struct process *process, int uid, const char *detail)
{
	struct gap gap = manager_gap(analysis->arena, &(struct manager){process->pid, uid, .is_user = true});

	gap.detail = detail;
	analysis_gap(analysis, gap);
}

static void seek(struct analysis *analysis, const struct process *process, int uid)
{
	const struct manager *manager = snapshot_user_manager(analysis->snapshot, uid);

	analysis_consult(analysis, process);
	/* Each call to it would only run into its timeout. */
	if (process_live_thread(process)->state == THREAD_STOPPED)
		return add_gap(analysis, process, uid,
		               "it is stopped or frozen, so its jobs and units cannot be seen");
	if (manager && manager->pid)
		return;
	analysis_has(analysis, manager ? manager->jobs_fact : (struct fact){},
	             (struct need){NEED_USER_MANAGER, .which = uid});
	/* It has none for a moment as it starts, and as it re-executes itself. */
	if (manager && manager->jobs_fact.state == FACT_GONE &&
	    process_last_ran(process) <= analysis->now - analysis->snapshot->min_age)
		add_gap(analysis, process, uid,
		        "its socket in /run/user is gone, so its jobs and units cannot be seen");
}

void user_managers_seek(struct analysis *analysis)
{
	vec_foreach(process, &analysis->snapshot->processes)
		if (process->parent == 1 && is_in_scope(analysis, process) &&
		    text_is(process->name, "systemd") && process_live_thread(process) &&
		    analysis_has_identity(analysis, process) && user_of_unit(process->identity.unit) >= 0)
			seek(analysis, process, user_of_unit(process->identity.unit));
}
