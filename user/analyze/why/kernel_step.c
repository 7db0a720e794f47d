/* Sleeps in a system call that has no step of its own, which are only named. So is D state where its wait was
 * not read: in older evidence, or while `watch` finds it too young. */
#include "analyze/graph/describe.h"
#include "analyze/why/step.h"
#include "base/text.h"

static const char *object_of(struct inquiry *inquiry, const struct trail *trail)
{
	const struct thread *thread = trail->thread;

	/* To describe a descriptor in D state could block on the same mount, so only what is known is used.
	 */
	return thread->awaited.count == 1 ? arena_printf(inquiry->arena, " on %s",
	                                                 awaited_name(inquiry->arena, thread->awaited.items))
	                                  : "";
}

const char *kernel_step_call(struct inquiry *inquiry, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	if (wait->call_number < 0)
		return NULL;
	return wait->call
	               ? syscall_id_names[wait->call]
	               : syscall_name(inquiry->arena, inquiry->analysis->snapshot->arch, wait->call_number);
}

void kernel_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct wait *wait = &trail->thread->wait;
	const char *call = kernel_step_call(inquiry, trail->thread);
	bool in_d_state = wait->sleep == SLEEP_UNINTERRUPTIBLE;

	if (vfork_step(inquiry, trail))
		return;
	if (!call && trail->thread->kernel_stack.frames.count)
		call = trail->thread->kernel_stack.frames.items->function;
	if (!in_d_state && (text_after(trail->thread->name, "iou-") ||
	                    text_in(call, "io_uring_enter", "io_getevents", "io_pgetevents")))
		return trail_idle(inquiry, trail, "asynchronous I/O");
	if (!in_d_state && text_in(call, "msgrcv", "mq_timedreceive"))
		return trail_idle(inquiry, trail, arena_printf(inquiry->arena, "a message, in %s", call));
	if (!in_d_state && text_in(call, "semop", "semtimedop", "msgsnd", "mq_timedsend", "futex",
	                           "futex_waitv", "futex_wait")) {
		trail_end(inquiry, trail, CAUSE_NO_WAKER, WEIGHT_UNKNOWN,
		          arena_printf(inquiry->arena, "another thread or process, in %s", call));
		trail->end.note =
			"Who is to end this call is not read. `ipcs` lists System V semaphores and queues.";
		return;
	}
	if (!call && !in_d_state && !inquiry->analysis->snapshot->has_bpf) {
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN, "something that could not be read");
		trail->end.note =
			"It sleeps outside any system call, as in a page fault, or we may not read its call.";
		return;
	}
	trail_end(inquiry, trail, CAUSE_KERNEL, WEIGHT_KERNEL,
	          arena_printf(inquiry->arena, "the kernel, in %s%s%s", call ?: "a page fault",
	                       object_of(inquiry, trail), in_d_state ? " (D state)" : ""));
	if (trail->attempt) {
		trail->end.detail = END_RETRIED;
		return;
	}
	if (!analysis_has_revision(inquiry->analysis, REVISION_KERNEL))
		trail->end.note =
			"The release that saved this did not read waits inside the kernel, so the mount, "
			"device or lock behind this one is not named.";
	/* Healthy disk I/O is in D state much of the time. */
	if (trail->since > inquiry->analysis->now - SECOND) {
		trail->weight = WEIGHT_UNKNOWN;
		trail->is_worth_observing = in_d_state;
	}
}
