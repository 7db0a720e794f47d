/* What to say of a job that waits for itself, or makes no progress. */
#include <signal.h>

#include "analyze/party.h"
#include "analyze/story.h"
#include "analyze/waits.h"
#include "base/text.h"

static bool goes_down(const struct job *job)
{
	return text_in(job->type, "stop", "restart");
}

void job_link_explain(struct analysis *analysis, const struct node *from, const struct node *to,
                      struct link *link)
{
	const struct unit *unit = analysis_unit(analysis, from->manager, from->unit),
			  *other = analysis_unit(analysis, to->manager, to->unit);
	const struct ordering *ordering = unit && other ? unit_find_ordering(unit, to->unit) : NULL;
	const char *reason;

	if (!unit || !other ||
	    !analysis_has(analysis, ordering ? FACT_KNOWN : FACT_UNASKED,
	                  (struct need){NEED_ORDERING, from->manager->pid, .unit = from->unit,
	                                .other_unit = to->unit}) ||
	    !ordering)
		return;
	reason = ordering->setting
	                 ?: text_ends(from->unit, ".target") ? "a target comes after the units that it wants"
	                                                     : "an order that systemd adds by itself";
	link->why = arena_printf(
		analysis->arena, "%s: %s%s", link->why, reason,
		goes_down(to->job) ? ", and a stop comes first whichever way units are ordered" : "");
	link->file = ordering->file;
	link->line = ordering->line;
}

void job_add_timers(struct analysis *analysis, const struct node *job, struct finding *finding)
{
	const struct unit *unit =
		text_ends(job->unit, ".service") ? analysis_unit(analysis, job->manager, job->unit) : NULL;

	for (size_t i = 0; unit && i < unit->triggered_by.count; i++) {
		const char *name = unit->triggered_by.items[i];
		const struct unit *timer =
			text_ends(name, ".timer") ? analysis_unit(analysis, job->manager, name) : NULL;
		int64_t missed = timer && timer->period && timer->last_triggered
		                         ? (analysis->now - timer->last_triggered) / timer->period
		                         : 0;

		if (timer && text_is(timer->sub_state, "running"))
			finding_add_link(
				analysis->arena, finding,
				(struct link){
					party_of_unit(name), party_of_node(analysis, job),
					missed > 0
						? arena_printf(analysis->arena,
			                                       "has missed %" PRId64
			                                       " run%s, and cannot fire until that job ends",
			                                       missed, missed > 1 ? "s" : "")
						: "cannot fire again until that job ends",
					.victim = true});
	}
}

static void add_timeline(struct analysis *analysis, struct story *story)
{
	vec_foreach(event, &analysis->snapshot->history)
		vec_foreach(item, &story->cause) {
			const struct node *node = *item;

			if (node->job && !node->manager->is_user && text_is(event->unit, node->unit) &&
			    (event->job == node->job->id ||
			     (event->kind == EVENT_UNIT_STATE && node->job->installed &&
			      event->time >= node->job->installed))) {
				vec_push(analysis->arena, &story->finding.timeline, *event);
				break;
			}
		}
}

/* A transient unit's name, and a connection's instance, are new each time. */
static const char *lasting_name(struct arena *arena, const char *unit)
{
	const char *at = strchr(unit, '@');

	if (text_after(unit, "run-"))
		return "run-";
	return at && at[1] >= '0' && at[1] <= '9' ? arena_strndup(arena, unit, at - unit + 1) : unit;
}

static const char *name_cause(struct arena *arena, const struct story *story)
{
	string_vec parts = {};

	vec_foreach(node, &story->cause) {
		if ((*node)->unit)
			vec_push(arena, &parts, lasting_name(arena, (*node)->unit));
		else if ((*node)->type == PARTY_THREAD)
			vec_push(arena, &parts, process_program((*node)->process));
	}
	vec_sort_unique(&parts, compare_strings);
	return text_join(arena, &parts, ";");
}

static bool shrugs_off_term(struct analysis *analysis, const struct process *process)
{
	const struct signals *signals = &process->signals;

	return analysis_has_signals(analysis, process) &&
	       (signals->ignored | signals->caught | signals->blocked) & SIGNAL_BIT(SIGTERM);
}

static const char *timeout_advice(struct arena *arena, const struct story *story)
{
	if (story->finding.ends == ENDS_TIMEOUT)
		return "";
	return arena_printf(arena, "; set Timeout%sSec= in %s, so that any such hang ends",
	                    goes_down(story->lead->job) ? "Stop" : "Start", story->lead->unit);
}

static void word_stall(struct analysis *analysis, struct story *story)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &story->finding;
	const struct node *job = story->lead;
	const struct process *process = analysis_process(analysis, job->cause.items[0].to.pid);
	const struct thread *thread = process ? process_live_thread(process) : NULL; /* a zombie has none */

	finding->unit = job->unit;
	finding->summary =
		arena_printf(arena, "the %s job of %s makes no progress", job->job->type, job->unit);
	if (!process) {
		finding->unblock = arena_printf(arena, "systemctl cancel %d", job->job->id);
		finding->unblock_effect = "gives up on the device, and fails what requires it";
		finding->fix = "attach the device, or mark its mount `nofail`";
		return;
	}
	finding->unblock = job->manager->is_user
	                           ? arena_printf(arena, "kill -KILL %d", process->pid)
	                           : unit_command(arena,
	                                          shrugs_off_term(analysis, process) ||
	                                                          (thread && thread->state == THREAD_STOPPED)
	                                                  ? "kill --signal=KILL"
	                                                  : "kill",
	                                          job->unit);
	finding->unblock_effect = "ends the unit's processes, so this run fails; the jobs behind it go on";
	finding->fix = arena_printf(arena, "find out why what it sleeps on never comes%s",
	                            timeout_advice(arena, story));
}

static bool asks_systemd(const struct node *node)
{
	return node->is_client || (node->type == PARTY_THREAD && node->edges.count &&
	                           node->edges.items[0].to->type == PARTY_SOCKET);
}

static void advise_on_cycle(struct analysis *analysis, struct story *story, const struct node *caller,
                            const struct node *wanted)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &story->finding;
	const struct process *parent = analysis_process(analysis, caller->process->parent);
	const char *place = parent && parent->pid != wanted->manager->pid
	                            ? arena_printf(arena, "%s (%s)", parent->name, story->lead->unit)
	                            : story->lead->unit;
	string_vec pids = {};
	bool stubborn = false;

	vec_foreach(node, &story->roots.items[0]->nodes)
		if (asks_systemd(*node)) {
			vec_push(arena, &pids, arena_printf(arena, "%d", (*node)->process->pid));
			stubborn |= shrugs_off_term(analysis, (*node)->process);
		}
	vec_sort_unique(&pids, compare_strings);
	finding->unblock =
		arena_printf(arena, "kill %s%s", stubborn ? "-KILL " : "", text_join(arena, &pids, " "));
	finding->unblock_effect = wanted->job && wanted != story->lead
	                                  ? arena_printf(arena,
	                                                 "its caller sees a failure, and the jobs go on; "
	                                                 "cancelling job %d would leave %s as it is",
	                                                 wanted->job->id, wanted->unit)
	                                  : "its caller sees a failure, and the jobs go on";
	finding->fix = arena_printf(
		arena,
		caller->is_client
			? "in %s, do not wait for %s: call systemctl or systemd-run with --no-block%s"
			: "in %s, do not wait for an answer from %s before that can start, or drop the order "
			  "between them%s",
		place, wanted->unit, story->lead->job ? timeout_advice(arena, story) : "");
}

static void word_cycle(struct analysis *analysis, struct story *story)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &story->finding;
	const struct node *caller = NULL, *wanted = NULL;

	for (size_t i = 0; i < 2 * story->cause.count && !wanted; i++) {
		const struct node *node = story->cause.items[i % story->cause.count];

		if (caller && node->unit)
			wanted = node;
		caller = caller ?: asks_systemd(node) ? node : NULL;
	}
	finding->unit = (wanted ?: story->lead)->unit;
	if (!wanted) {
		finding->summary = arena_printf(arena, "the jobs of %s and others are ordered in a cycle",
		                                finding->unit);
		finding->unblock =
			arena_printf(arena, "systemctl %scancel %d",
		                     story->lead->manager->is_user ? "--user " : "", story->lead->job->id);
		finding->unblock_effect = "drops that one job, which has to be asked for again";
		finding->fix = "remove one of the After= or Before= lines of the cycle";
		return;
	}
	finding->summary = arena_printf(arena, "%s %s: %s waits for it, and is what it waits for", wanted->unit,
	                                !wanted->job ? "cannot end" : text_is(wanted->job->type, "start") && !wanted->job->running
	                                        ? "is down and cannot start"
	                                        : arena_printf(arena, "cannot finish its %s", wanted->job->type),
	                                wanted == story->lead ? party_of_process(analysis, caller->process).name : story->lead->unit ?: "a client");
	advise_on_cycle(analysis, story, caller, wanted);
}

const char *job_story_word(struct analysis *analysis, struct story *story)
{
	if (story->finding.kind == KIND_JOB_STALLED)
		word_stall(analysis, story);
	else
		word_cycle(analysis, story);
	add_timeline(analysis, story);
	return name_cause(analysis->arena, story);
}
