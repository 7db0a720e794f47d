#include "analyze/waits/udev_wait.h"

#include "analyze/waits/waits.h"
#include "base/text.h"

bool analysis_has_udev_task(struct analysis *analysis, const struct process *process)
{
	return analysis_has(analysis, process->udev.fact, (struct need){NEED_UDEV_TASK, .pid = process->pid});
}

/* The look may catch it awake, since `udevadm settle` polls every second before systemd 251. */
static bool may_be_polling(const struct analysis *analysis, const struct process *process)
{
	const struct thread *thread = process_live_thread(process);

	return analysis_has_revision(analysis, REVISION_UNITS) && thread &&
	       (thread->state == THREAD_RUNNING || thread->moved ||
	        (thread->state == THREAD_ASLEEP && wait_has(&thread->wait, POLLS)));
}

/* Anybody can take the name, but only root can join the unit. */
const struct process *udev_worker_program(struct analysis *analysis, const struct process *process)
{
	if (!process->forked || process->parent == 1 ||
	    !text_in(process->name, "(udev-worker)", "systemd-udevd") || !may_be_polling(analysis, process))
		return NULL;
	vec_foreach(child, &analysis_process_info(analysis, process)->children)
		if (process_live_thread(*child) &&
		    analysis_started(analysis, *child) <= analysis->now - analysis->snapshot->settle)
			return analysis_has_identity(analysis, process) &&
			                       text_is(process->identity.unit, "systemd-udevd.service")
			               ? analysis_process(analysis, (*child)->pid)
			               : NULL;
	return NULL;
}

static const process_vec *busy_workers(struct analysis *analysis)
{
	if (analysis->udev_workers)
		return analysis->udev_workers;
	analysis->udev_workers = arena_new(analysis->arena, process_vec);
	vec_foreach(process, &analysis->snapshot->processes)
		if (udev_worker_program(analysis, process))
			vec_push(analysis->arena, analysis->udev_workers,
			         analysis_process(analysis, process->pid));
	return analysis->udev_workers;
}

bool udev_wait_is_followed(struct analysis *analysis, const struct process *process)
{
	if (!text_is(process->name, "udevadm"))
		return udev_worker_program(analysis, process);
	return may_be_polling(analysis, process) && busy_workers(analysis)->count &&
	       analysis_has_udev_task(analysis, process) && process->udev.settles;
}

void udev_wait(struct analysis *analysis, struct node *node)
{
	const struct process *process = node->process, *program = udev_worker_program(analysis, process);

	node->role = ROLE_UDEV;
	node->rule.needs_all = true;
	/* Which events a udevadm still waits for is not read. */
	node->rule.guessed = !program;
	if (program) {
		analysis_edge(analysis, node, process_node(analysis, program),
		              "is a udev worker, and waits for the program of a rule, %s");
		return;
	}
	vec_foreach(worker, busy_workers(analysis))
		analysis_edge(analysis, node, process_node(analysis, *worker),
		              "waits until udev has handled all events, and so for the worker %s");
	if (process->udev.timeout)
		analysis_make_cause(analysis, node, KIND_JOB_CYCLE)->ends_at =
			analysis_started(analysis, process) + process->udev.timeout;
}

void udev_device_wait(struct analysis *analysis, struct node *job)
{
	vec_foreach(worker, busy_workers(analysis)) {
		const struct process *program = udev_worker_program(analysis, *worker);

		if (analysis_has_udev_task(analysis, program) &&
		    strings_contain(&program->udev.units, job->unit))
			analysis_edge(
				analysis, job, process_node(analysis, *worker),
				"waits until udev has handled the device's event, and so for the worker %s");
	}
	job->rule.guessed = job->edges.count;
}
