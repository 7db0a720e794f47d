#include "analyze/why/job_causes.h"

#include <signal.h>

#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/dormancy.h"
#include "analyze/waits/job_stall.h"
#include "analyze/waits/stop_signal.h"
#include "analyze/waits/user_managers.h"
#include "analyze/why/remedy.h"
#include "analyze/why/trail_chain.h"
#include "base/text.h"

enum {
	MOST_LINKS_OF_TRAIL = 100
};

bool finding_is_stall_of_job(const struct finding *finding, const struct job *job,
                             const struct process *process)
{
	return finding->kind == KIND_JOB_STALLED && finding->chain.items->from.job == job->id &&
	       finding->chain.items->to.pid == process->pid;
}

static bool is_in_family(const struct job_stall *stall, const struct process *process)
{
	vec_foreach(member, &stall->family)
		if (*member == process)
			return true;
	return false;
}

/* A loop that waits its turn behind a process at work is no more stalled than a call that blocks behind it.
 */
static bool polls_behind_work(struct inquiry *inquiry, const struct job_stall *stall,
                              const struct trail *trail)
{
	nsec_t since = 0;

	if (!stall->loop || !trail->attempt || is_in_family(stall, trail->end.process) ||
	    trail->end.type == CAUSE_CYCLE || trail->end.type == CAUSE_STOPPED ||
	    trail->end.type == CAUSE_PEER)
		return false;
	/* The trail may end in a short command, which has exited by the second look. */
	for (int left = MOST_LINKS_OF_TRAIL; left && (trail = trail->next); left--)
		if (!is_in_family(stall, trail->process) &&
		    (!process_live_thread(trail->process) ||
		     !process_is_dormant(inquiry->analysis, trail->process, &since)))
			return true;
	return since > inquiry->analysis->now - inquiry->analysis->snapshot->min_age;
}

/* What the trail's thread does, as a clause. */
static const char *doing(struct inquiry *inquiry, const struct job_stall *stall, const struct trail *trail)
{
	const struct end *end = &trail->end;

	if (stall->loop)
		return trail->habit.phrase && trail->habit.kind != HABIT_TICKS &&
		                       trail->habit.kind != HABIT_WORKS
		               ? trail->habit.phrase
		               : stall->loop;
	if (end->thread->tid == trail->thread->tid)
		return end->clause ?: "waits";
	return arena_printf(inquiry->arena, "waits for %s, which %s",
	                    trail_name(inquiry->arena, end->process, end->thread), end->clause ?: "waits");
}

static bool leads_from(const link_vec *links, int pid)
{
	vec_foreach(link, links)
		if (link->from.pid == pid)
			return true;
	return false;
}

/* The trail comes after the job's own links, and replaces those that only say in which call a process sleeps.
 */
static void splice_trail(struct inquiry *inquiry, const struct job_stall *stall, const struct trail *trail,
                         struct finding *finding)
{
	struct chain_builder chain = {.analysis = inquiry->analysis};
	link_vec old = finding->chain;
	size_t at = 0;

	/* Where a loop's present command sleeps says nothing. */
	if (!stall->loop || trail->attempt || trail->weight > WEIGHT_BUSY)
		trail_add_all(&chain, trail, MOST_LINKS_OF_TRAIL);
	if (!chain.links.count)
		chain_append(&chain,
		             (struct link){describe_process(inquiry->analysis, trail->process),
		                           describe_thread(inquiry->analysis, trail->process, trail->thread),
		                           .why = doing(inquiry, stall, trail)});
	finding->chain = (link_vec){};
	for (; at < old.count && old.items[at].from.job && !old.items[at].victim; at++)
		vec_push(inquiry->arena, &finding->chain, old.items[at]);
	vec_foreach(link, &chain.links)
		finding_add_link(inquiry->arena, finding, *link);
	for (; at < old.count; at++)
		if (old.items[at].victim || (!leads_from(&chain.links, old.items[at].from.pid) &&
		                             old.items[at].from.pid != trail->end.process->pid))
			vec_push(inquiry->arena, &finding->chain, old.items[at]);
	vec_sort_unique(&finding->pids, compare_ints);
	vec_sort_unique(&finding->units, compare_strings);
}

/* A unit that is being stopped is meant to end, so the cause's way out is better only if it lets it end by
 * itself. */
static void adopt_remedy(struct inquiry *inquiry, const struct cause *cause, const struct trail *trail,
                         struct finding *finding)
{
	struct remedy remedy = remedy_of(inquiry, trail);
	const struct job_stall *stall = cause->job_stall;

	if (stall->signal && trail->end.type != CAUSE_STOPPED && is_in_family(stall, trail->end.process))
		return;
	if (remedy.command) {
		finding->unblock = remedy.command;
		finding->unblock_effect = remedy.effect;
	} else if (remedy.effect) {
		vec_push(inquiry->arena, &finding->notes,
		         arena_printf(inquiry->arena, "Short of ending the job: %s.", remedy.effect));
	}
	if (remedy.fix)
		finding->fix = arena_printf(inquiry->arena, "%s%s", remedy.fix, cause->timeout_advice ?: "");
	if (trail->end.note && !stall->loop)
		vec_push(inquiry->arena, &finding->notes, trail->end.note);
}

/* Returns false if the job is not stalled after all. */
static bool explain(struct inquiry *inquiry, const struct cause *cause, struct finding *finding)
{
	const struct job_stall *stall = cause->job_stall;
	const struct trail *trail = trail_of_process(inquiry, stall->culprit, NULL);
	struct arena *arena = inquiry->arena;

	if (!trail)
		return true;
	if (polls_behind_work(inquiry, stall, trail))
		return false;
	splice_trail(inquiry, stall, trail, finding);
	adopt_remedy(inquiry, cause, trail, finding);
	if (stall->signal)
		finding->summary =
			arena_printf(arena, "%s, and %s", finding->summary, doing(inquiry, stall, trail));
	else
		finding->summary =
			arena_printf(arena, "%s, as %s %s", finding->summary,
		                     trail_name(arena, trail->process, NULL), doing(inquiry, stall, trail));
	return true;
}

static const struct cause *cause_of_stall(struct analysis *analysis, const struct finding *finding)
{
	vec_foreach(manager, &analysis->snapshot->managers) {
		const struct node *node =
			finding->kind == KIND_JOB_STALLED
				? analysis_find_node(
					  analysis, NODE_JOB,
					  (uint64_t[3]){manager->pid, finding->chain.items->from.job})
				: NULL;
		const struct job_stall *stall = node && node->cause ? node->cause->job_stall : NULL;

		if (stall && finding_is_stall_of_job(finding, node->job, stall->family.items[0]))
			return node->cause;
	}
	return NULL;
}

void job_causes_add(struct inquiry *inquiry)
{
	finding_vec *findings = &inquiry->analysis->conclusion->verdict.findings;
	size_t kept = 0;

	vec_foreach(finding, findings) {
		const struct cause *cause = cause_of_stall(inquiry->analysis, finding);

		if (!cause || explain(inquiry, cause, finding))
			findings->items[kept++] = *finding;
	}
	findings->count = kept;
}

/* If systemd is not in scope, it is asked only about a process that SIGTERM would leave unmoved. */
static bool may_ask_systemd(struct analysis *analysis, const struct process *process)
{
	const struct snapshot *snapshot = analysis->snapshot;

	if (!analysis_has_revision(analysis, REVISION_UNITS) || !snapshot_system_manager(snapshot) ||
	    snapshot->expects_refusals || !process_live_thread(process))
		return false;
	return snapshot->scope_has_systemd ||
	       (analysis_has_signals(analysis, process) &&
	        (process->signals.ignored | process->signals.pending) & SIGNAL_BIT(SIGTERM));
}

void job_causes_note_stop(struct inquiry *inquiry, const struct trail *trail, struct answer *answer)
{
	struct analysis *analysis = inquiry->analysis;
	const struct process *process = trail->process;
	const struct manager *manager;
	const struct unit *unit;
	const struct job *job;
	int signal;

	if (!may_ask_systemd(analysis, process) || !analysis_has_identity(analysis, process) ||
	    !process->identity.unit)
		return;
	manager = process->identity.user_unit
	                  ? snapshot_user_manager(analysis->snapshot, user_of_unit(process->identity.unit))
	                  : snapshot_system_manager(analysis->snapshot);
	job = manager && manager->pid && analysis_has_jobs(analysis, manager)
	              ? manager_find_unit_job(manager, process->identity.user_unit ?: process->identity.unit)
	              : NULL;
	unit = job && job->running ? analysis_unit(analysis, manager, job->unit) : NULL;
	signal = unit ? stop_signal_sent(unit, job) : 0;
	if (!signal)
		return;
	answer->summary =
		arena_printf(inquiry->arena, "%s; it %s, and the stop of %s waits for it", answer->summary,
	                     stop_signal_reaction(analysis, unit, signal, process).phrase, unit->name);
	vec_push(inquiry->arena, &answer->notes, stop_signal_outlook(analysis, unit, signal));
	if (unit->stop_timeout && unit->sends_sigkill &&
	    (answer->ends != ENDS_TIMEOUT || answer->ends_at > unit->state_changed + unit->stop_timeout)) {
		answer->ends = ENDS_TIMEOUT;
		answer->ends_at = unit->state_changed + unit->stop_timeout;
	}
}
