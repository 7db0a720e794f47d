/* A running job whose processes have all slept for --min-age, with nothing due to wake them. */
#include "analyze/party.h"
#include "analyze/waits.h"
#include "base/text.h"

enum {
	MOST_SHOWN = 12
};

static bool leads_to_running_job(struct analysis *analysis, const struct node *job)
{
	VEC(const struct node *) queue = {};
	struct table seen = {};

	vec_push(analysis->arena, &queue, job);
	for (size_t i = 0; i < queue.count; i++)
		vec_foreach(edge, &queue.items[i]->edges) {
			if (edge->to == job || table_get_number(&seen, edge->to->index))
				continue;
			if (edge->to->job && edge->to->job->running)
				return true;
			table_set_number(analysis->arena, &seen, edge->to->index, edge->to);
			vec_push(analysis->arena, &queue, edge->to);
		}
	return false;
}

static bool is_dormant(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	if (thread->state == THREAD_RUNNING || thread->moved)
		return false;
	if (thread->wait.kind != WAIT_TIMEOUT)
		return true;
	/* Units sleep for minutes on purpose, to spread load. `sleep infinity` is another matter. */
	return thread->wait.address && analysis_has_awaited(analysis, process, thread) &&
	       thread->wait.timeout > DAY;
}

/* Adds the descendants of each, and returns whether all of them are dormant. */
static bool gather_dormant(struct analysis *analysis, process_vec *family, size_t from, nsec_t *since)
{
	for (size_t i = from; i < family->count; i++) {
		const struct process *process = family->items[i];

		vec_foreach(child, &analysis_relatives(analysis, process)->children)
			if (*child != family->items[0])
				vec_push(analysis->arena, family, *child);
		vec_foreach(thread, &process->threads) {
			if (thread->state == THREAD_DEAD)
				continue;
			if (!is_dormant(analysis, process, thread))
				return false;
			*since = MAX(*since, thread->since);
		}
	}
	return true;
}

/* The main process while a command runs beside it, and whatever has left its parent behind. */
static void add_strays(struct analysis *analysis, const struct node *job, const struct unit *unit,
                       process_vec *family)
{
	const struct process *manager = analysis_process(analysis, job->manager->pid);

	if (!manager)
		return;
	vec_foreach(child, &analysis_relatives(analysis, manager)->children)
		if (*child != family->items[0] &&
		    analysis_started(analysis, *child) + SECOND >= unit->inactive_exited &&
		    analysis_has_identity(analysis, *child) &&
		    text_is(job->manager->is_user ? (*child)->identity.user_unit : (*child)->identity.unit,
		            unit->name))
			vec_push(analysis->arena, family, *child);
}

static void describe_sleeper(struct analysis *analysis, struct node *job, const struct process *process)
{
	const struct thread *thread = process_live_thread(process);
	const struct awaited *awaited = NULL;
	const char *why;

	if (!thread)
		return;
	if (thread->wait.kind >= WAIT_READ && thread->wait.kind != WAIT_EVENTS &&
	    analysis_has_awaited(analysis, process, thread) && thread->awaited.count == 1)
		awaited = thread->awaited.items;
	why = thread->state == THREAD_STOPPED
	              ? "is stopped"
	              : arena_printf(analysis->arena, "sleeps in %s%s%s",
	                             wait_syscall_name(analysis->arena, &thread->wait),
	                             awaited ? ", on " : "",
	                             awaited ? awaited_name(analysis->arena, awaited) : "");
	vec_push(analysis->arena, &job->cause,
	         (struct link){party_of_process(analysis, process),
	                       party_of_thread(analysis, process, thread), why, .guessed = true});
}

void job_stall(struct analysis *analysis, struct node *node)
{
	const struct unit *unit =
		node->job->moved ? NULL : analysis_unit(analysis, node->manager, node->unit);
	const struct process *process = unit ? unit_awaited_process(analysis, node->manager, unit) : NULL;
	nsec_t since = unit ? MAX(unit->state_changed, node->job->installed) : 0;
	process_vec family = {};
	size_t descendants;

	if (!since || (!process && !text_ends(node->unit, ".device")) || (!process && !node->job->installed))
		return;
	if (process)
		vec_push(analysis->arena, &family, process);
	if (!gather_dormant(analysis, &family, 0, &since) || leads_to_running_job(analysis, node) ||
	    !analysis_is_ripe(analysis, since))
		return;
	descendants = family.count;
	if (process)
		add_strays(analysis, node, unit, &family);
	if (!gather_dormant(analysis, &family, descendants, &since) || !analysis_is_ripe(analysis, since))
		return;
	node->dead_end = node->guessed = node->has_kind = true;
	node->kind = KIND_JOB_STALLED;
	node->since = since;
	vec_push(analysis->arena, &node->cause,
	         (struct link){party_of_node(analysis, node),
	                       process ? party_of_process(analysis, process) : party_of_unit(node->unit),
	                       process ? arena_printf(analysis->arena, "is running, and waits for %s",
	                                              process_title(analysis, process))
	                               : "waits for a device that has not appeared",
	                       .guessed = !process});
	for (size_t i = 0; i < MIN(family.count, MOST_SHOWN); i++)
		describe_sleeper(analysis, node, family.items[i]);
}
