#include "analyze/explain/doubts.h"

#include "analyze/explain/post_mortem.h"
#include "analyze/graph/solve.h"
#include "analyze/waits/dormancy.h"
#include "analyze/waits/handlers.h"
#include "analyze/waits/timers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

enum {
	MOST_BOUND_UNITS = 64
};

static bool has_deadline(struct analysis *analysis, const struct node *node)
{
	const struct timers *timers = node->process && node->role != ROLE_CHILDREN &&
	                                              node->process->signals.fact.state == FACT_KNOWN
	                                      ? process_timers(analysis, node->process)
	                                      : NULL;

	return timers && (timers->kills_at || (timers->handled_at && !timers->repeats));
}

const bool *doubts_outlasting(struct analysis *analysis)
{
	bool *stuck = arena_array(analysis->arena, bool, analysis->nodes.count);

	vec_foreach(node, &analysis->nodes)
		stuck[(*node)->solved.index] =
			(*node)->solved.stuck[LEVEL_PROVEN] && !has_deadline(analysis, *node);
	solve_within(&analysis->nodes, LEVEL_PROVEN, NULL, stuck);
	return stuck;
}

const char *doubts_of_node(struct analysis *analysis, const struct node *node)
{
	enum level level = node->solved.stuck[LEVEL_SUSPECTED] ? LEVEL_SUSPECTED : LEVEL_LOOSE;

	vec_foreach(edge, &node->edges)
		if (!node->rule.doubt && edge->to->role == ROLE_CHILDREN && !edge->to->solved.stuck[level] &&
		    !node->solved.stuck[LEVEL_PROVEN])
			return arena_printf(analysis->arena,
			                    "pid %d (%s) wakes if one of its other children exits, and that "
			                    "could end this.",
			                    edge->to->process->pid, edge->to->process->name);
	return node->rule.doubt;
}

/* systemd stops a unit when a unit that it is bound to (BindsTo=) ends, and then stops every unit that
 * requires it or is part of it. Only a service or a scope with a process ends by itself, so other bound
 * units are ignored. */
static const char *bound_unit(struct analysis *analysis, const struct node *job)
{
	string_vec queue = {};

	vec_push(analysis->arena, &queue, job->unit);
	for (size_t i = 0; i < MIN(queue.count, MOST_BOUND_UNITS); i++) {
		const struct unit *unit = analysis_unit(analysis, job->manager, queue.items[i]);

		if (!unit)
			continue;
		vec_foreach(name, &unit->binds_to) {
			const struct unit *other = analysis_unit(analysis, job->manager, *name);

			if (other && text_is(other->sub_state, "running") && !text_ends(*name, ".timer") &&
			    !text_ends(*name, ".socket") && !text_ends(*name, ".path"))
				return arena_printf(analysis->arena,
				                    "If %s ends, BindsTo= stops %s, and so ends this.", *name,
				                    job->unit);
		}
		for (size_t j = 0; j < unit->requires.count + unit->part_of.count; j++) {
			const char *name = j < unit->requires.count
			                           ? unit->requires.items[j]
			                           : unit->part_of.items[j - unit->requires.count];

			if ((text_ends(name, ".service") || strings_contain(&unit->binds_to, name) ||
			     j >= unit->requires.count) &&
			    !strings_contain(&queue, name))
				vec_push(analysis->arena, &queue, name);
		}
	}
	return NULL;
}

/* A start job also ends if the start job of a required unit fails. */
static const char *required_job(struct analysis *analysis, const struct node *job, const struct unit *unit)
{
	vec_foreach(name, &unit->requires) {
		const struct job *required = manager_find_unit_job(job->manager, *name);
		const struct node *node =
			required ? analysis_find_node(analysis, NODE_JOB,
		                                      (uint64_t[3]){job->manager->pid, required->id})
				 : NULL;

		if (required && text_is(required->type, "start") &&
		    (!node || !node->solved.stuck[LEVEL_PROVEN]) &&
		    (!node || node->solved.root != job->solved.root))
			return arena_printf(analysis->arena,
			                    "If %s fails to start, so does %s, and that ends this.", *name,
			                    job->unit);
	}
	return NULL;
}

/* A script may have started a background process that kills a command which takes too long. */
static const char *watchdog(struct analysis *analysis, const struct node *job, const struct unit *unit)
{
	const struct process *command = unit_awaited_process(analysis, job->manager, unit);
	process_vec family = {};
	size_t kept = 1;

	/* Those of a stalled job have all been judged. */
	if (!command || job->cause)
		return NULL;
	vec_push(analysis->arena, &family, command);
	unit_add_other_processes(analysis, job->manager, unit, &family);
	for (size_t i = 1; i < family.count; i++)
		if (family.items[i]->start >= command->start && family.items[i]->pid != unit->main_pid)
			family.items[kept++] = family.items[i];
	family.count = kept;
	for (size_t i = 0; i < family.count; i++) {
		const struct process *process = family.items[i];
		const struct node *node =
			analysis_find_node(analysis, NODE_PROCESS, (uint64_t[3]){process->pid});
		nsec_t since = 0;

		if ((!node || !node->solved.stuck[LEVEL_LOOSE]) &&
		    !process_is_dormant(analysis, process, &since))
			return arena_printf(
				analysis->arena,
				"pid %d (%s) also runs in %s, and may be a watchdog that will end this.",
				process->pid, process->name, unit->name);
		vec_foreach(child, &analysis_consult(analysis, process)->children)
			vec_push(analysis->arena, &family, analysis_process(analysis, (*child)->pid));
	}
	return NULL;
}

static const char *doubts_of_job(struct analysis *analysis, const struct node *job)
{
	const struct unit *unit = analysis_unit(analysis, job->manager, job->unit);

	if (!unit)
		return NULL;
	return (job_goes_down(job->job) ? NULL : bound_unit(analysis, job))
	               ?: job->job->running ? watchdog(analysis, job, unit)
	                                    : required_job(analysis, job, unit);
}

const char *doubts_of_root(struct analysis *analysis, const struct root *root, const bool *outlasting)
{
	bool has_job = false, has_descriptor = false, has_own_deadline = false;
	const char *doubt = NULL;

	vec_foreach(item, &root->nodes) {
		const struct node *node = *item;

		has_job |= node->job != NULL;
		has_descriptor |= node_type_has(node->type, HAS_HOLDERS);
		has_own_deadline |= has_deadline(analysis, node);
		doubt = doubt ?: doubts_of_node(analysis, node);
		if (node->job && analysis_has_revision(analysis, REVISION_RESCUERS))
			doubt = doubt ?: doubts_of_job(analysis, node);
	}
	if (!doubt && root->level == LEVEL_PROVEN && !has_own_deadline &&
	    !outlasting[root->nodes.items[0]->solved.index])
		doubt = "A timer will end a process whose exit could end this.";
	/* Signal handlers are otherwise ignored in a job's processes, which nobody outside signals. But if
	 * the cycle has no job in it, they count: the processes may signal each other. */
	vec_foreach(node, &root->nodes)
		if (!doubt && !has_job && has_descriptor && (*node)->process)
			doubt = handlers_ordinary_input(analysis, (*node)->process);
	return doubt ?: analysis->snapshot->is_core ? POST_MORTEM_DOUBT : NULL;
}
