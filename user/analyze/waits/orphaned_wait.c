/* A forked child has one thread. If that waits for a runtime's helper threads or for its internal lock, it
 * waits for threads that only the parent has. An idle worker makes the same system call, so the two are
 * distinguished by their stack frames. */
#include "analyze/waits/waits.h"
#include "base/text.h"
#include "runtime/glibc/frames.h"

static const char *orphaned_thing(const struct stack *stack)
{
	const struct frame *frame = frames_caller(stack);

	for (int depth = 0; frame && frame < stack->frames.items + stack->frames.count; frame++, depth++) {
		const char *module = path_name(frame->module ?: "");

		/* Python's Lock.acquire(), and so every idle Event and Queue, calls the timed
		 * variant instead. */
		if (depth < 2 && text_is(frame->function, "PyThread_acquire_lock"))
			return "interpreter lock (such as a stream's)";
		if (text_after(module, "libgomp") && text_after(frame->function, "GOMP_"))
			return "OpenMP team barrier";
		if (depth >= 2 && !text_after(module, "libgomp"))
			break;
	}
	return NULL;
}

/* A library's own lock, on a bare futex. A wait through any other call of libc is a semaphore or a condition.
 */
static const char *private_lock(const struct stack *stack)
{
	if (frames_caller(stack) != stack->frames.items && !frames_pass_through(stack, "syscall"))
		return NULL;
	return frames_in_other_allocator(stack) ? "allocator's lock"
	       : frames_name_a_lock(stack)      ? "lock"
	                                        : NULL;
}

static void expand_orphaned(struct analysis *analysis, struct node *lock)
{
	lock_was_inherited(analysis, lock, NULL, NULL);
}

void orphaned_wait(struct analysis *analysis, struct node *node)
{
	struct node lock = {.type = NODE_LOCK,
	                    .process = node->process,
	                    .waiter = node->thread,
	                    .address = node->thread->wait.futex.address,
	                    .rule.guessed = true};

	if (analysis_has_stack(analysis, node->process, node->thread))
		lock.name = orphaned_thing(&node->thread->stack);
	if (!lock.name && analysis_has_revision(analysis, REVISION_ANSWERS))
		lock.name = private_lock(&node->thread->stack);
	if (lock.name)
		analysis_edge(analysis, node,
		              analysis_node(analysis, (uint64_t[3]){node->process->pid, lock.address}, &lock,
		                            expand_orphaned),
		              "waits for %s");
}
