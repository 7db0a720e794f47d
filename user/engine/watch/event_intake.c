#include "engine/watch/event_intake.h"

#include "base/clock.h"
#include "collect/fact_reader.h"
#include "engine/scan/scope.h"
#include "model/process_facts.h"

/* The time for unwinding one batch. In a flood, keeping up with the events that explain a hang matters more
 * than the stacks of the others. */
#define UNWINDING_BUDGET (100 * MSEC)

/* BPF can filter by ancestry but not by unit, so --unit is applied here. */
static bool is_in_scope(const struct snapshot *snapshot, struct process_reader *reader)
{
	const struct process *known = snapshot_find_process(snapshot, reader->process->pid);
	struct identity *identity = &reader->process->identity;

	if (!snapshot->scope_units.count || (known && known->in_scope))
		return true;
	fact_read(reader, &(struct need){.kind = NEED_IDENTITY});
	return scope_has_member(snapshot, identity);
}

static bool is_same_process(const struct event *a, const struct event *b)
{
	return event_is_of_process(a) && a->pid == b->pid && a->process_start == b->process_start;
}

/* A process that has ended is in no unit any more, so its exit is in scope if its earlier events were. */
static bool follows_kept_event(const struct snapshot *snapshot, const struct event_batch *batch, size_t kept,
                               const struct event *exit)
{
	while (kept--)
		if (is_same_process(&batch->events.items[kept].event, exit))
			return true;
	vec_foreach(event, &snapshot->history)
		if (is_same_process(event, exit))
			return true;
	return false;
}

/* Empty if the process has gone, since its mappings have gone with it. */
static struct stack unwind_capture(struct process_reader *reader, const struct stack_capture *capture,
                                   struct arena *arena)
{
	struct unwinder *unwinder;

	if (process_reader_unwinder(reader, &unwinder) < 0)
		return (struct stack){};
	return unwinder_unwind_capture(unwinder, capture, arena);
}

void event_intake_filter(struct event_batch *batch, struct collector *collector,
                         const struct snapshot *snapshot)
{
	nsec_t deadline = clock_now() + UNWINDING_BUDGET;
	struct process process = {};
	struct process_reader reader = process_reader_open(collector, &process);
	size_t kept = 0;

	vec_foreach(queued, &batch->events) {
		struct event *event = &queued->event;

		if (event->kind == EVENT_PROCESS_EXIT && !follows_kept_event(snapshot, batch, kept, event))
			continue;
		if (event_is_in_libc(event) && event->pid != process.pid) {
			process_reader_close(&reader);
			process_free(&process);
			process = (struct process){.pid = event->pid};
			reader = process_reader_open(collector, &process);
		}
		if (event_is_in_libc(event) && (event->pid == getpid() || !is_in_scope(snapshot, &reader)))
			continue;
		if (queued->capture.size && (clock_now() < deadline || event->kind == EVENT_MALLOC_INIT))
			event->stack = unwind_capture(&reader, &queued->capture, &batch->arena);
		batch->events.items[kept++] = *queued;
	}
	batch->events.count = kept;
	process_reader_close(&reader);
	process_free(&process);
}

void event_intake_mark_traced(struct snapshot *snapshot)
{
	vec_foreach(event, &snapshot->history) {
		struct process *process =
			event_is_of_process(event) ? snapshot_find_process(snapshot, event->pid) : NULL;

		if (process && process->start == event->process_start)
			process->traced = process->in_scope = true;
	}
}
