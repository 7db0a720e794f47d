#include "analyze/explain/job_finding.h"

#include <ctype.h>
#include <signal.h>

#include "analyze/graph/describe.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

const struct ordering *analysis_ordering(struct analysis *analysis, const struct manager *manager,
                                         const char *unit, const char *other, bool may_be_lifted)
{
	const struct unit *later = analysis_unit(analysis, manager, unit),
			  *earlier = analysis_unit(analysis, manager, other);
	const struct ordering *ordering = later && earlier ? unit_find_ordering(later, other) : NULL;

	if (later && earlier && !ordering)
		analysis_need(analysis, (struct need){NEED_ORDERING, manager->pid, .which = may_be_lifted,
		                                      .unit = unit, .other_unit = other});
	return ordering;
}

const char *ordering_reason(const struct ordering *ordering, const char *unit)
{
	return ordering->setting
	               ?: text_ends(unit, ".target") ? "a target comes after the units that it wants"
	                                             : "an order that systemd adds by itself";
}

void job_link_explain(struct analysis *analysis, const struct node *from, const struct node *to,
                      struct link *link)
{
	const struct ordering *ordering =
		from->manager == to->manager
			? analysis_ordering(analysis, from->manager, from->unit, to->unit, false)
			: NULL;

	if (!ordering)
		return;
	link->why = arena_printf(
		analysis->arena, "%s: %s%s", link->why, ordering_reason(ordering, from->unit),
		job_goes_down(to->job) ? ", and a stop comes first whichever way units are ordered" : "");
	link->file = ordering->file;
	link->line = ordering->line;
}

const char *timer_describe_wait(struct analysis *analysis, const struct unit *timer, const char *service)
{
	int64_t missed = timer->period && timer->last_triggered
	                         ? (analysis->now - timer->last_triggered) / timer->period
	                         : 0;

	if (missed <= 0)
		return arena_printf(analysis->arena, "cannot fire again until %s has finished", service);
	return arena_printf(analysis->arena,
	                    "has missed %" PRId64 " run%s, and cannot fire until %s has finished", missed,
	                    missed > 1 ? "s" : "", service);
}

void job_add_timers(struct chain_builder *chain, const struct node *job)
{
	struct analysis *analysis = chain->analysis;
	const struct unit *unit =
		text_ends(job->unit, ".service") ? analysis_unit(analysis, job->manager, job->unit) : NULL;

	for (size_t i = 0; unit && i < unit->triggered_by.count; i++) {
		const char *name = unit->triggered_by.items[i];
		const struct unit *timer =
			text_ends(name, ".timer") ? analysis_unit(analysis, job->manager, name) : NULL;

		if (timer && text_is(timer->sub_state, "running"))
			chain_append(chain, (struct link){describe_unit(name), describe_node(analysis, job),
			                                  timer_describe_wait(analysis, timer, job->unit),
			                                  .victim = true});
	}
}

static void add_timeline(struct analysis *analysis, struct finding_builder *builder)
{
	vec_foreach(event, &analysis->snapshot->history)
		vec_foreach(item, &builder->core) {
			const struct node *node = *item;

			if (node->job && !node->manager->is_user && text_is(event->unit, node->unit) &&
			    (event->job == node->job->id ||
			     (event->kind == EVENT_UNIT_STATE && node->job->installed &&
			      event->time >= node->job->installed))) {
				vec_push(analysis->arena, &builder->finding.timeline, *event);
				break;
			}
		}
}

/* A name for the fingerprint. Drops the part that changes each time: the number of a transient unit, or the
 * instance of a per-connection service. */
static const char *lasting_name(struct arena *arena, const char *unit)
{
	const char *at = strchr(unit, '@');
	const char *number = transient_unit_number(unit);

	if (number && isxdigit((unsigned char)*number))
		return "run-";
	return at && at[1] >= '0' && at[1] <= '9' ? arena_strndup(arena, unit, at - unit + 1) : unit;
}

static const char *name_cause(struct arena *arena, const struct finding_builder *builder)
{
	string_vec parts = {};

	vec_foreach(node, &builder->core) {
		if ((*node)->unit)
			vec_push(arena, &parts, lasting_name(arena, (*node)->unit));
		else if ((*node)->type == NODE_THREAD)
			vec_push(arena, &parts, process_program((*node)->process));
	}
	vec_sort_unique(&parts, compare_strings);
	return text_join(arena, &parts, ";");
}

/* systemd turns a restart job into a start job once the unit has stopped. No event marks that, so a
 * note explains it. */
static void note_restart(struct analysis *analysis, struct finding_builder *builder)
{
	vec_foreach(node, &builder->core)
		vec_foreach(event, &builder->finding.timeline)
			if ((*node)->job && event->job == (*node)->job->id &&
			    event->kind == EVENT_JOB_RUNNING && text_is(event->job_type, "restart") &&
			    text_is((*node)->job->type, "start"))
				vec_push(analysis->arena, &builder->finding.notes,
				         arena_printf(analysis->arena,
				                      "Job %d was a restart: it stopped %s, and goes on as a "
				                      "start job.",
				                      event->job, event->unit));
}

bool process_survives_sigterm(struct analysis *analysis, const struct process *process)
{
	const struct signals *signals = &process->signals;
	const struct thread *thread = process_live_thread(process);

	return (thread && thread->state == THREAD_STOPPED) ||
	       (analysis_has_signals(analysis, process) &&
	        (signals->ignored | signals->caught | signals->blocked) & SIGNAL_BIT(SIGTERM));
}

const char *job_timeout_advice(struct analysis *analysis, const struct finding_builder *builder)
{
	const struct node *lead = builder->lead;
	const struct unit *unit = lead->job ? analysis_unit(analysis, lead->manager, lead->unit) : NULL;

	if (!unit || builder->finding.ends == ENDS_TIMEOUT)
		return "";
	return arena_printf(analysis->arena, "; set Timeout%sSec= in %s, so that any such hang ends",
	                    !text_ends(lead->unit, ".service")            ? ""
	                    : text_is(unit->active_state, "deactivating") ? "Stop"
	                                                                  : "Start",
	                    lead->unit);
}

const char *job_finding_finish(struct analysis *analysis, struct finding_builder *builder)
{
	add_timeline(analysis, builder);
	note_restart(analysis, builder);
	return name_cause(analysis->arena, builder);
}
