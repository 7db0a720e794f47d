/* `fork-lock-leak`: a fork took the malloc locks and never released them. */
#include "analyze/explain/lock_finding.h"
#include "analyze/explain/malloc_trace.h"
#include "base/text.h"

static bool is_initialising(const struct process *process, const struct thread *thread)
{
	vec_foreach(frame, &thread->stack.frames)
		if (text_is(frame->module, process->libc.path) && frame->offset >= process->libc.init_start &&
		    frame->offset < process->libc.init_end)
			return true;
	return false;
}

/* The probe is at the end of ptmalloc_init, which the second thread to run it may not have reached. Infer
 * that thread's event from its stack. */
static void add_unfinished_init(struct analysis *analysis, const struct process *process, nsec_t before,
                                event_vec *timeline)
{
	vec_foreach(thread, &process->threads)
		if (process->fork_locks.flag == 0 && analysis_has_stack(analysis, process, thread) &&
		    is_initialising(process, thread))
			vec_push(analysis->arena, timeline,
			         (struct event){EVENT_MALLOC_INIT, before - 1, process->pid, thread->tid,
			                        process_program(process), process->start, process->execs,
			                        .lock_word = 1, .inferred = true, .stack = thread->stack});
}

/* When the fork that ends with this unlock began. */
static nsec_t fork_began(const event_vec *timeline, const struct event *unlock, const struct process *forker)
{
	nsec_t began = 0;

	vec_foreach(event, timeline)
		if (event->kind == EVENT_FORK_LOCK && event->skipped == event_is_unpaired_unlock(unlock) &&
		    event->time <= unlock->time && malloc_trace_is_of(event, forker) &&
		    (unlock->kind == EVENT_FORK_UNLOCK_CHILD || event->tid == unlock->tid))
			began = event->time;
	return began;
}

/* Drops the events of healthy forks that came before the fork that leaked, or before the fork that upset
 * glibc's count of nested forks. */
static void keep_leaking_fork(event_vec *timeline, const struct event *leak, const struct process *forker)
{
	nsec_t began = fork_began(timeline, leak, forker);
	size_t kept = 0;

	vec_foreach(event, timeline)
		if (event_is_unpaired_unlock(event) && event->skipped)
			began = MIN(began, fork_began(timeline, event, forker) ?: event->time);
	vec_foreach(event, timeline)
		if (event->kind == EVENT_MALLOC_INIT || event->time >= began)
			timeline->items[kept++] = *event;
	timeline->count = kept;
}

/* Gives the leak its timeline, and the time at which it really began. */
static void add_timeline(struct analysis *analysis, struct finding_builder *builder)
{
	const struct process *origin = builder->lead->cause->origin;
	const struct process *parent = origin->forked ? analysis_process(analysis, origin->parent) : NULL;
	struct finding *finding = &builder->finding;
	struct table keepers = {};
	struct event leak = {};

	vec_foreach(root, &builder->roots)
		table_set_number(analysis->arena, &keepers, (*root)->nodes.items[0]->process->pid,
		                 (void *)(*root)->nodes.items[0]->process);
	vec_foreach(event, &analysis->snapshot->history) {
		bool ours = malloc_trace_is_of(event, origin) ||
		            malloc_trace_is_of(event, table_get_number(&keepers, event->pid));

		if (ours && event_keeps_locks(event) && (!leak.time || event->time < leak.time))
			leak = *event;
		if (ours)
			vec_push(analysis->arena, &finding->timeline, *event);
	}
	if (leak.kind != EVENT_FORK_UNLOCK_CHILD || leak.pid != origin->pid)
		parent = NULL;
	vec_foreach(event, &analysis->snapshot->history)
		if (malloc_trace_is_of(event, parent))
			vec_push(analysis->arena, &finding->timeline, *event);
	if (leak.time) {
		finding->since = leak.time;
		finding->since_is_lower_bound = false;
		add_unfinished_init(analysis, parent ?: origin, leak.time, &finding->timeline);
	}
	vec_sort(&finding->timeline, malloc_trace_compare);
	if (leak.time)
		keep_leaking_fork(&finding->timeline, &leak, parent ?: origin);
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	const struct process *process = builder->lead->process;
	const char *who = lock_finding_who(analysis, builder);
	const char *harm = builder->core.count > 1 ? arena_printf(analysis->arena, "it is blocked in %s",
	                                                          lock_finding_call(analysis, builder))
	                                           : "its next fork or malloc_trim will block for ever";

	builder->finding.summary = arena_printf(
		analysis->arena, "%s has leaked the malloc locks that fork takes: %s", who, harm);
	builder->finding.fix =
		malloc_race_fix(analysis->arena, process_program(process), process->libc.version);
	add_timeline(analysis, builder);
	return lock_finding_finish(analysis, builder);
}

const struct finding_class fork_lock_leak_class = {explain, hang_has_recovered};
