#include "engine/watch/event_intake.h"

#include "base/clock.h"
#include "collect/process/process_reader.h"
#include "engine/scan/scope.h"

/* In a flood, the events that explain a hang matter more than the stacks of the others. */
#define UNWINDING_BUDGET (100 * MSEC)

/* BPF can follow descendants, but not units. */
static bool is_in_scope(const struct snapshot *snapshot, struct process_reader *reader)
{
	const struct process *known = snapshot_find_process(snapshot, reader->process->pid);
	struct identity *identity = &reader->process->identity;

	if (!snapshot->scope_units.count || (known && known->in_scope))
		return true;
	process_reader_read_once(reader, identity->fact, identity_read(reader));
	return scope_has_member(snapshot, identity);
}

void event_intake_filter(struct event_batch *batch, const struct snapshot *snapshot)
{
	nsec_t deadline = clock_now() + UNWINDING_BUDGET;
	struct process process = {};
	struct process_reader reader = process_reader_open(&process);
	size_t kept = 0;

	vec_foreach(queued, &batch->events) {
		struct event *event = &queued->event;

		if (event_is_from_libc(event) && event->pid != process.pid) {
			process_reader_close(&reader);
			process_free(&process);
			process = (struct process){.pid = event->pid};
			reader = process_reader_open(&process);
		}
		if (event_is_from_libc(event) && (event->pid == getpid() || !is_in_scope(snapshot, &reader)))
			continue;
		if (queued->capture.size && (clock_now() < deadline || event->kind == EVENT_MALLOC_INIT))
			event->stack = captured_stack_unwind(&reader, &queued->capture, &batch->arena);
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
			event_is_from_libc(event) ? snapshot_find_process(snapshot, event->pid) : NULL;

		if (process && process->start == event->process_start)
			process->traced = process->in_scope = true;
	}
}
