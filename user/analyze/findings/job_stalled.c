/* `job-stalled`: a running job whose processes all sleep, with nothing due to wake them. */
#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/kernel_wait.h"

static void advise(struct analysis *analysis, struct finding_builder *builder)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &builder->finding;
	const struct node *job = builder->lead;
	const struct process *process = analysis_process(analysis, job->cause->links.items[0].to.pid);
	bool stubborn = false;

	finding->unit = job->unit;
	finding->summary =
		arena_printf(arena, "the %s job of %s makes no progress", job->job->type, job->unit);
	if (!process) {
		finding->unblock = arena_printf(arena, "systemctl cancel %d", job->job->id);
		finding->unblock_effect = "gives up on the device, and fails what requires it";
		finding->fix = "attach the device, or mark its mount `nofail`";
		return;
	}
	vec_foreach(link, &job->cause->links)
		stubborn |= process_survives_sigterm(analysis, analysis_process(analysis, link->to.pid));
	vec_push(arena, &finding->notes,
	         "None of its processes has run in that time. What they wait for may still come.");
	finding->unblock = job->manager->is_user
	                           ? arena_printf(arena, "kill -KILL %d", process->pid)
	                           : unit_command(arena, stubborn ? "kill --signal=KILL" : "kill", job->unit);
	finding->unblock_effect = "ends the unit's processes and so this job; the jobs behind it go on, "
				  "unless they require the unit";
	vec_foreach(link, &job->cause->links)
		if (!process_can_be_killed(analysis, analysis_process(analysis, link->to.pid))) {
			finding->unblock = NULL;
			finding->unblock_effect = arena_printf(
				arena,
				"no signal ends the wait of pid %d in the kernel: see `hangsnoop why %d`",
				link->to.pid, link->to.pid);
		}
	finding->fix = arena_printf(
		arena, "give the call that it sleeps in a timeout, so that it fails instead of hanging%s",
		job_timeout_advice(analysis, builder));
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	advise(analysis, builder);
	return job_finding_finish(analysis, builder);
}

const struct finding_class job_stalled_class = {explain, hang_has_recovered};
