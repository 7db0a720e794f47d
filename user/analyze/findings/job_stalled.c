/* `job-stalled`: a running job whose processes all sleep, only loop, or do not end on the stop signal.
 * analyze/why/job_causes.c then follows their waits to the end. */
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/job_stall.h"
#include "analyze/waits/kernel_wait.h"
#include "analyze/waits/stop_signal.h"
#include "base/text.h"

static void advise_on_device(struct arena *arena, const struct node *job, struct finding *finding)
{
	finding->unblock =
		manager_command(arena, job->manager, arena_printf(arena, "cancel %d", job->job->id));
	finding->unblock_effect = "gives up on the device, and fails what requires it";
	finding->fix = "attach the device, or mark its mount `nofail`";
}

static void advise_to_kill(struct analysis *analysis, const struct node *job, struct finding *finding)
{
	const struct job_stall *stall = job->cause->job_stall;
	struct arena *arena = analysis->arena;
	bool stubborn = stall->signal;

	vec_foreach(link, &job->cause->links)
		stubborn |= process_survives_sigterm(analysis, analysis_process(analysis, link->to.pid));
	finding->unblock = manager_unit_command(arena, job->manager, stubborn ? "kill --signal=KILL" : "kill",
	                                        job->unit);
	finding->unblock_effect =
		stall->signal ? "ends the unit's processes now, and loses whatever they have not saved"
			      : "ends the unit's processes and so this job; the jobs behind it go on, unless "
				"they require the unit";
	vec_foreach(link, &job->cause->links)
		if (!process_can_be_killed(analysis, analysis_process(analysis, link->to.pid))) {
			finding->unblock = NULL;
			finding->unblock_effect = arena_printf(
				arena,
				"no signal ends the wait of pid %d in the kernel: see `hangsnoop why %d`",
				link->to.pid, link->to.pid);
		}
}

static void word_slow_stop(struct analysis *analysis, struct finding_builder *builder)
{
	const struct node *job = builder->lead;
	const struct job_stall *stall = job->cause->job_stall;
	const struct unit *unit = analysis_unit(analysis, job->manager, job->unit);
	struct stop_reaction reaction = stop_signal_reaction(analysis, unit, stall->signal, stall->culprit);
	struct finding *finding = &builder->finding;
	struct arena *arena = analysis->arena;

	finding->summary = arena_printf(arena, "%s does not stop: pid %d (%s) %s",
	                                unit_title(arena, job->manager, job->unit), stall->culprit->pid,
	                                stall->culprit->name, reaction.phrase);
	vec_push(arena, &finding->notes, stop_signal_outlook(analysis, unit, stall->signal));
	job->cause->timeout_advice = unit->stop_timeout ? NULL : job_timeout_advice(analysis, builder);
	finding->fix = arena_printf(
		arena, "have it exit on %s, or set KillSignal= or ExecStop= in %s to what does end it%s",
		signal_name(arena, stall->signal), job->unit,
		job->cause->timeout_advice ?: "; a shorter TimeoutStopSec= only brings the kill forward");
}

static void advise(struct analysis *analysis, struct finding_builder *builder)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &builder->finding;
	const struct node *job = builder->lead;
	const struct job_stall *stall = job->cause->job_stall;

	finding->unit = job->unit;
	finding->summary = arena_printf(arena, "the %s job of %s makes no progress", job->job->type,
	                                unit_title(arena, job->manager, job->unit));
	if (!stall)
		return advise_on_device(arena, job, finding);
	advise_to_kill(analysis, job, finding);
	if (stall->signal)
		return word_slow_stop(analysis, builder);
	vec_push(arena, &finding->notes,
	         stall->loop
	                 ? "In that time its processes have changed no file and taken no data. What they "
	                   "wait for may still come."
	                 : "None of its processes has run in that time. What they wait for may still come.");
	job->cause->timeout_advice = job_timeout_advice(analysis, builder);
	finding->fix = arena_printf(arena, "give the %s, so that it fails instead of hanging%s",
	                            stall->loop ? "loop a limit" : "call that it sleeps in a timeout",
	                            job->cause->timeout_advice);
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	advise(analysis, builder);
	return job_finding_finish(analysis, builder);
}

const struct finding_class job_stalled_class = {explain, hang_has_recovered};
