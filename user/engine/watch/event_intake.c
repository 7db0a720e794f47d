#include "engine/watch/event_intake.h"

#include "base/clock.h"
#include "collect/process/process_reader.h"
#include "engine/scan/scope.h"

/* In a flood, the events that explain a hang matter more than the stacks of the others. */
#define UNWINDING_BUDGET (100 * MSEC)

/* BPF can follow descendants, but not units. */
static bool is_in_scope(const struct snapshot *snapshot, struct subject *subject)
{
	const struct process *known = snapshot_find_process(snapshot, subject->process->pid);
	struct identity *identity = &subject->process->identity;

	if (!snapshot->scope_units.count || (known && known->in_scope))
		return true;
	subject_read_once(subject, identity->fact, identity_read(subject));
	return scope_has_member(snapshot, identity);
}

void post_sort(struct mail *mail, const struct snapshot *snapshot)
{
	nsec_t deadline = clock_now() + UNWINDING_BUDGET;
	struct process process = {};
	struct subject subject = subject_of(&process);
	size_t kept = 0;

	vec_foreach(letter, &mail->letters) {
		struct event *event = &letter->event;

		if (event_is_from_libc(event) && event->pid != process.pid) {
			subject_release(&subject);
			process_free(&process);
			process = (struct process){.pid = event->pid};
			subject = subject_of(&process);
		}
		if (event_is_from_libc(event) && (event->pid == getpid() || !is_in_scope(snapshot, &subject)))
			continue;
		if (letter->capture.size && (clock_now() < deadline || event->kind == EVENT_MALLOC_INIT))
			event->stack = captured_stack_unwind(&subject, &letter->capture, &mail->arena);
		mail->letters.items[kept++] = *letter;
	}
	mail->letters.count = kept;
	subject_release(&subject);
	process_free(&process);
}

void post_mark_traced(struct snapshot *snapshot)
{
	vec_foreach(event, &snapshot->history) {
		struct process *process =
			event_is_from_libc(event) ? snapshot_find_process(snapshot, event->pid) : NULL;

		if (process && process->start == event->process_start)
			process->traced = process->in_scope = true;
	}
}
