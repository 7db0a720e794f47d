/* A job waits for the jobs that are ordered before it, and then for its unit's process. */
#include "analyze/graph/describe.h"
#include "analyze/waits/udev_wait.h"
#include "analyze/waits/user_managers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

static const struct process *unit_process(struct analysis *analysis, const struct manager *manager, int pid)
{
	const struct process *process = analysis_process(analysis, pid);

	/* A user can tamper with their own manager, so accept only the manager's children. Otherwise it could
	 * get another user's process blamed. */
	return process && (!manager->is_user || process->parent == manager->pid) ? process : NULL;
}

const struct process *unit_awaited_process(struct analysis *analysis, const struct manager *manager,
                                           const struct unit *unit)
{
	if (!text_in(unit->active_state, "activating", "deactivating", "reloading", "maintenance") ||
	    text_after(unit->sub_state, "auto-restart"))
		return NULL;
	return unit_process(analysis, manager, unit->control_pid ?: unit->main_pid);
}

void unit_add_other_processes(struct analysis *analysis, const struct manager *manager,
                              const struct unit *unit, process_vec *family)
{
	const struct process *parent = analysis_process(analysis, manager->pid);

	if (!parent)
		return;
	vec_foreach(child, &analysis_consult(analysis, parent)->children)
		if ((!family->count || *child != family->items[0]) &&
		    analysis_started(analysis, *child) + SECOND >= unit->inactive_exited &&
		    analysis_has_identity(analysis, *child) &&
		    text_is(manager->is_user ? (*child)->identity.user_unit : (*child)->identity.unit,
		            unit->name))
			vec_push(analysis->arena, family, *child);
}

/* A scope's processes were started by others, so they can be anywhere in the tree. */
static void add_scope_members(struct analysis *analysis, const struct manager *manager,
                              const struct unit *unit, process_vec *family)
{
	vec_foreach(process, &analysis->snapshot->processes)
		if (process_live_thread(process) && analysis_has_identity(analysis, process) &&
		    text_is(manager->is_user ? process->identity.user_unit : process->identity.unit,
		            unit->name) &&
		    (!manager->is_user || user_of_unit(process->identity.unit) == manager->uid))
			vec_push(analysis->arena, family, analysis_process(analysis, process->pid));
}

process_vec unit_processes(struct analysis *analysis, const struct manager *manager, const struct unit *unit)
{
	const struct process *awaited = unit_awaited_process(analysis, manager, unit);
	process_vec family = {};

	if (text_ends(unit->name, ".scope")) {
		add_scope_members(analysis, manager, unit, &family);
		return family;
	}
	if (awaited && process_live_thread(awaited))
		vec_push(analysis->arena, &family, awaited);
	unit_add_other_processes(analysis, manager, unit, &family);
	for (size_t i = 0; i < family.count; i++)
		vec_foreach(child, &analysis_consult(analysis, family.items[i])->children)
			if (*child != awaited && process_live_thread(*child))
				vec_push(analysis->arena, &family, *child);
	return family;
}

/* At a logout or a shutdown, a user's manager exits only once its own units have stopped. */
static bool wait_for_user_jobs(struct analysis *analysis, struct node *node, const struct unit *unit)
{
	const struct manager *user = snapshot_find_manager(analysis->snapshot, unit->main_pid);

	if (!user || !user->is_user || !unit->main_pid || unit->control_pid ||
	    !text_is(unit->active_state, "deactivating") || !analysis_has_revision(analysis, REVISION_UNITS))
		return false;
	vec_foreach(job, &user->jobs)
		if (job->running && text_is(job->type, "stop"))
			analysis_edge(analysis, node, job_node(analysis, user, job),
			              "is running, and that user's manager waits for %s");
	return node->edges.count;
}

/* Whether systemd postpones this job because of its unit's state. Any other job without blockers
 * is about to run. */
static bool is_deferred(const struct job *job, const struct unit *unit)
{
	if (text_is(job->type, "start"))
		return text_in(unit->active_state, "deactivating", "maintenance");
	if (text_is(job->type, "reload"))
		return text_is(unit->active_state, "reloading");
	return text_is(job->type, "verify-active") && text_is(unit->active_state, "activating");
}

static void wait_for_own_unit(struct analysis *analysis, struct node *node)
{
	const struct unit *unit = analysis_unit(analysis, node->manager, node->unit);
	const struct process *process = unit ? unit_awaited_process(analysis, node->manager, unit) : NULL;

	if (node->job->running && text_ends(node->unit, ".device"))
		udev_device_wait(analysis, node);
	if (!process || (!node->job->running && !is_deferred(node->job, unit)) ||
	    wait_for_user_jobs(analysis, node, unit))
		return;
	/* With Type=dbus or NotifyAccess=all, any process of the service can declare it ready. */
	node->rule.guessed = !unit->control_pid && !text_is(unit->active_state, "deactivating") &&
	                     (text_is(unit->type, "dbus") ||
	                      (!text_is(unit->type, "oneshot") && text_is(unit->notify_access, "all")));
	analysis_edge(analysis, node, process_node(analysis, process),
	              node->job->running ? "is running, and waits for %s"
	                                 : "cannot run while its unit waits for %s");
}

static void expand_job(struct analysis *analysis, struct node *node)
{
	const struct job *job = node->job;

	node->rule.needs_all = true;
	if (job->moved || (!job->running &&
	                   !analysis_has(analysis, job->blockers_fact,
	                                 (struct need){NEED_BLOCKERS, node->manager->pid, .which = job->id})))
		return;
	if (!job->blockers.count)
		wait_for_own_unit(analysis, node);
	vec_foreach(id, &job->blockers) {
		const struct job *blocker = manager_find_job(node->manager, *id);

		if (blocker)
			analysis_edge(analysis, node, job_node(analysis, node->manager, blocker),
			              "waits for %s");
	}
}

struct node *job_node(struct analysis *analysis, const struct manager *manager, const struct job *job)
{
	return analysis_node(
		analysis, (uint64_t[3]){manager->pid, job->id},
		&(struct node){.type = NODE_JOB, .manager = manager, .job = job, .unit = job->unit},
		expand_job);
}

static void expand_unit(struct analysis *analysis, struct node *node)
{
	const struct job *job = manager_find_unit_job(node->manager, node->unit);
	const struct unit *unit = job ? NULL : analysis_unit(analysis, node->manager, node->unit);
	const struct process *main = unit ? unit_process(analysis, node->manager, unit->main_pid) : NULL;

	if (job)
		analysis_edge(analysis, node, job_node(analysis, node->manager, job), "waits for %s");
	else if (main)
		analysis_edge(analysis, node, process_node(analysis, main), "runs until the exit of %s");
}

struct node *unit_node(struct analysis *analysis, const struct manager *manager, const char *unit)
{
	return analysis_node(analysis, (uint64_t[3]){manager->pid, hash_bytes(unit, strlen(unit))},
	                     &(struct node){.type = NODE_UNIT, .manager = manager, .unit = unit},
	                     expand_unit);
}

struct chain_node describe_job_node(struct analysis *analysis, const struct node *node)
{
	return (struct chain_node){
		NODE_JOB,
		arena_printf(analysis->arena, "%s job %d of %s", node->job->type, node->job->id, node->unit),
		.unit = node->unit, .job = node->job->id};
}

struct chain_node describe_unit_node(unused struct analysis *analysis, const struct node *node)
{
	return describe_unit(node->unit);
}
