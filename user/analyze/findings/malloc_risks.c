#include "analyze/findings/malloc_risks.h"

#include <signal.h>

#include "analyze/explain/malloc_trace.h"
#include "analyze/graph/describe.h"

/* A race that leaks the locks does so within this time, and is then reported as a leak instead. */
#define RACE_GRACE (2 * SECOND)

struct trace {
	event_vec events;
	const struct event *first_init;
	const struct event *second_init;
	const struct event *unpaired;
	const struct event *exit;
	bool explained;
};

/* Whether the program that caused the event was no longer running when the threads were looked at. */
static bool has_ended(struct analysis *analysis, const struct event *event)
{
	const struct process *process = analysis_process(analysis, event->pid);

	return event->time < analysis->now &&
	       (!malloc_trace_is_of(event, process) || !process_live_thread(process));
}

/* The exit is not known if its event was lost, if the program called exec, or in older evidence. */
static const char *describe_unpaired(struct analysis *analysis, const struct trace *trace)
{
	bool miscounted = trace->unpaired->skipped;
	const char *deed = miscounted ? "ran fork's unlock without its lock"
	                              : "released malloc locks that it had not taken";
	const char *sequel = trace->exit ? arena_printf(analysis->arena, "and then %s",
	                                                event_describe_exit(analysis->arena, trace->exit))
	                     : has_ended(analysis, trace->unpaired) ? "and then ended or called exec"
	                     : miscounted ? "so its next fork will leak the malloc locks"
	                                  : "which can corrupt its heap";

	return arena_printf(analysis->arena, "%s, %s", deed, sequel);
}

static bool has_crashed(const struct trace *trace)
{
	return trace->exit && (trace->exit->signal == SIGSEGV || trace->exit->signal == SIGBUS ||
	                       trace->exit->signal == SIGABRT);
}

static void add_risk(struct analysis *analysis, const struct trace *trace, enum finding_kind kind,
                     const struct event *event)
{
	struct arena *arena = analysis->arena;
	const struct process *found = analysis_process(analysis, event->pid),
			     *process = malloc_trace_is_of(event, found) ? found : NULL;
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
	const char *harm = race ? "initialised ptmalloc twice: with a fork at that moment, it would have hung"
	                        : describe_unpaired(analysis, trace);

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
	if (has_crashed(trace))
		vec_push(arena, &finding.notes,
		         "This race is known to crash programs, so it is the likely cause, though not a "
		         "proven one. If there is a core file, `hangsnoop why --core FILE` shows where each "
		         "thread was.");
	finding.unit = whole.unit;
	finding.fix = malloc_race_fix(arena, program, process ? process->libc.version : NULL);
	finding_conclude(analysis, &finding,
	                 arena_printf(arena, "%d %" PRId64, event->pid, event->process_start), program);
}

static void add_to_trace(struct arena *arena, struct trace *trace, const struct event *event)
{
	vec_push(arena, &trace->events, *event);
	trace->explained |= event->explained;
	/* On overlayfs one probe can be attached twice and fire twice, so a second initialisation counts only
	 * if it is in another thread. */
	if (event->kind == EVENT_MALLOC_INIT && !trace->first_init)
		trace->first_init = event;
	else if (event->kind == EVENT_MALLOC_INIT && event->tid != trace->first_init->tid)
		trace->second_init = trace->second_init ?: event;
	else if (event_is_unpaired_unlock(event))
		trace->unpaired = trace->unpaired ?: event;
	else if (event->kind == EVENT_PROCESS_EXIT)
		trace->exit = event;
}

/* Whether an event that can lead to a leak has had enough time to do so, and no leak has followed. */
static bool has_not_leaked(struct analysis *analysis, const struct trace *trace, const struct event *event)
{
	return !trace->explained &&
	       (trace->exit || has_ended(analysis, event) || event->time + RACE_GRACE <= analysis->now);
}

void malloc_risks_find(struct analysis *analysis)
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

		if (!event_is_of_process(event))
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
		vec_sort(&trace->events, malloc_trace_compare);
		if (trace->unpaired &&
		    (!trace->unpaired->skipped || has_not_leaked(analysis, trace, trace->unpaired)))
			add_risk(analysis, trace, KIND_FORK_UNLOCK_UNPAIRED, trace->unpaired);
		if (trace->second_init && has_not_leaked(analysis, trace, trace->second_init))
			add_risk(analysis, trace, KIND_MALLOC_INIT_RACE, trace->second_init);
	}
}

const struct finding_class malloc_init_race_class = {.has_recovered = hang_has_recovered};
const struct finding_class fork_unlock_unpaired_class = {.has_recovered = hang_has_recovered};
