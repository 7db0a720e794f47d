#include "analyze/explain/malloc_trace.h"

#include "analyze/graph/describe.h"
#include "base/text.h"

/* A race that leaks does so within this time, and is then told as the leak. */
#define RACE_GRACE (2 * SECOND)

struct trace {
	event_vec events;
	const struct event *first_init;
	const struct event *second_init;
	const struct event *unpaired;
	bool explained;
};

const char *malloc_race_fix(struct arena *arena, const char *program, const char *libc_version)
{
	return arena_printf(arena,
	                    "call malloc_trim(0) at the top of main in %s, before any thread starts, so that "
	                    "nothing races with ptmalloc's initialisation; or move from glibc %s to 2.42 or "
	                    "later (from 2.34 the race cannot leak the locks)",
	                    program, libc_version ?: "this old");
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time) ?: (int)a->kind - (int)b->kind;
}

static bool is_of(const struct event *event, const struct process *process)
{
	return process && event_is_from_libc(event) && event->pid == process->pid &&
	       event->process_start == process->start && event->execs == process->execs;
}

static bool is_initialising(const struct process *process, const struct thread *thread)
{
	vec_foreach(frame, &thread->stack.frames)
		if (text_is(frame->module, process->libc.path) && frame->offset >= process->libc.init_start &&
		    frame->offset < process->libc.init_end)
			return true;
	return false;
}

/* The probe sits at the initialiser's end, which the late thread may not have reached. */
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
		    event->time <= unlock->time && is_of(event, forker) &&
		    (unlock->kind == EVENT_FORK_UNLOCK_CHILD || event->tid == unlock->tid))
			began = event->time;
	return began;
}

/* Drops the healthy forks before the one that leaked, or before the one that upset the count. */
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

void malloc_trace_explain_leak(struct analysis *analysis, struct finding_builder *builder)
{
	const struct process *origin = builder->lead->origin;
	const struct process *parent = origin->forked ? analysis_process(analysis, origin->parent) : NULL;
	struct finding *finding = &builder->finding;
	struct table keepers = {};
	struct event leak = {};

	vec_foreach(root, &builder->roots)
		table_set_number(analysis->arena, &keepers, (*root)->nodes.items[0]->process->pid,
		                 (void *)(*root)->nodes.items[0]->process);
	vec_foreach(event, &analysis->snapshot->history) {
		bool ours = is_of(event, origin) || is_of(event, table_get_number(&keepers, event->pid));

		if (ours && event_keeps_locks(event) && (!leak.time || event->time < leak.time))
			leak = *event;
		if (ours)
			vec_push(analysis->arena, &finding->timeline, *event);
	}
	if (leak.kind != EVENT_FORK_UNLOCK_CHILD || leak.pid != origin->pid)
		parent = NULL;
	vec_foreach(event, &analysis->snapshot->history)
		if (is_of(event, parent))
			vec_push(analysis->arena, &finding->timeline, *event);
	if (leak.time) {
		finding->since = leak.time;
		finding->since_is_lower_bound = false;
		add_unfinished_init(analysis, parent ?: origin, leak.time, &finding->timeline);
	}
	vec_sort(&finding->timeline, compare_events);
	if (leak.time)
		keep_leaking_fork(&finding->timeline, &leak, parent ?: origin);
}

static void add_risk(struct analysis *analysis, const struct trace *trace, enum finding_kind kind,
                     const struct event *event)
{
	struct arena *arena = analysis->arena;
	const struct process *found = analysis_process(analysis, event->pid),
			     *process = is_of(event, found) ? found : NULL;
	const char *program = event->program ?: "a program";
	struct chain_node whole = {NODE_PROCESS, arena_printf(arena, "pid %d (%s)", event->pid, program),
	                           .pid = event->pid},
			  thread;
	struct finding finding = {.kind = kind,
	                          .certainty = CERTAINTY_RISK,
	                          .since = event->time,
	                          .ends = ENDS_UNKNOWN,
	                          .timeline = trace->events};
	bool race = kind == KIND_MALLOC_INIT_RACE;
	const char *harm =
		race ? "initialised ptmalloc twice: with a fork at that moment, it would have hung"
		: event->skipped
			? "ran fork's unlock without its lock, so its next fork will leak the malloc locks"
			: "released malloc locks that it had not taken, which can corrupt its heap";

	whole = process ? describe_process(analysis, process) : whole;
	thread = (struct chain_node){NODE_THREAD, arena_printf(arena, "thread %d", event->tid),
	                             .pid = event->pid, .tid = event->tid, .stack = event->stack};
	finding_add_link(
		arena, &finding,
		(struct link){thread, whole,
	                      .why = race ? arena_printf(arena, "initialised ptmalloc again, after thread %d",
	                                                 trace->first_init->tid)
	                                  : "ran the unlock of a fork that had not taken the malloc locks"});
	finding.summary = arena_printf(arena, "%s %s", whole.name, harm);
	finding.unit = whole.unit;
	finding.fix = malloc_race_fix(arena, program, process ? process->libc.version : NULL);
	finding_conclude(analysis, &finding,
	                 arena_printf(arena, "%d %" PRId64, event->pid, event->process_start), program);
}

static void add_to_trace(struct arena *arena, struct trace *trace, const struct event *event)
{
	vec_push(arena, &trace->events, *event);
	trace->explained |= event->explained;
	/* One site can be attached twice on an overlay, so "twice" takes two threads. */
	if (event->kind == EVENT_MALLOC_INIT && !trace->first_init)
		trace->first_init = event;
	else if (event->kind == EVENT_MALLOC_INIT && event->tid != trace->first_init->tid)
		trace->second_init = trace->second_init ?: event;
	else if (event_is_unpaired_unlock(event))
		trace->unpaired = trace->unpaired ?: event;
}

/* Whether something that can lead to a leak has had its time, and has not. */
static bool has_not_leaked(struct analysis *analysis, const struct trace *trace, const struct event *event)
{
	const struct process *process = analysis_process(analysis, event->pid);

	return event->time < analysis->now && !trace->explained &&
	       (!is_of(event, process) || !process_live_thread(process) ||
	        event->time + RACE_GRACE <= analysis->now);
}

void malloc_trace_find_risks(struct analysis *analysis)
{
	VEC(struct trace *) traces = {};
	struct table by_process = {}, leaked = {};

	vec_foreach(finding, &analysis->conclusion->verdict.findings)
		vec_foreach(event, &finding->timeline)
			if (finding->kind == KIND_FORK_LOCK_LEAK)
				table_set_number(analysis->arena, &leaked, event->pid, finding);
	vec_foreach(event, &analysis->snapshot->history) {
		const int64_t key[] = {event->pid, event->process_start, (int64_t)event->execs};
		struct trace *trace = table_get(&by_process, key, sizeof(key));

		if (!event_is_from_libc(event))
			continue;
		if (!trace) {
			trace = *vec_push(analysis->arena, &traces, arena_new(analysis->arena, struct trace));
			table_set(analysis->arena, &by_process, key, sizeof(key), trace);
		}
		add_to_trace(analysis->arena, trace, event);
	}
	vec_foreach(item, &traces) {
		struct trace *trace = *item;

		trace->explained |= table_get_number(&leaked, trace->events.items[0].pid) != NULL;
		vec_sort(&trace->events, compare_events);
		if (trace->unpaired &&
		    (!trace->unpaired->skipped || has_not_leaked(analysis, trace, trace->unpaired)))
			add_risk(analysis, trace, KIND_FORK_UNLOCK_UNPAIRED, trace->unpaired);
		if (trace->second_init && has_not_leaked(analysis, trace, trace->second_init))
			add_risk(analysis, trace, KIND_MALLOC_INIT_RACE, trace->second_init);
	}
}
