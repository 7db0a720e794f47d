/* A futex wait that looks like one for a condition variable, and so is no part of a hang. Three kinds of wait
 * for a lock look the same, and only their stacks tell them apart. */
#include "analyze/waits/waits.h"
#include "runtime/glibc/frames.h"
#include "runtime/runtime.h"

static void expand_refused(struct analysis *analysis, struct node *lock)
{
	lock_with_unknown_owner(analysis, lock, frames_pass_through(&lock->waiter->stack, "pthread_once"));
}

/* An rwlock, or pthread_once(). The lock's words are checked first, to avoid unwinding
 * the stacks of threads that are only idle. */
static void disguised_lock_wait(struct analysis *analysis, struct node *node)
{
	const struct lock_words *words = lock_words_of(analysis, node);
	bool is_rwlock =
		words && (analysis_has_revision(analysis, REVISION_ANSWERS) ? words->rwlock_address != 0
	                                                                    : words->rwlock_writer != 0);

	if (words &&
	    (is_rwlock || (futex_may_be_for_once(&node->thread->wait.futex) &&
	                   words->word == (uint32_t)node->thread->wait.futex.expected)) &&
	    analysis_has_stack(analysis, node->process, node->thread) &&
	    frames_pass_through(&node->thread->stack, is_rwlock ? "pthread_rwlock_" : "pthread_once"))
		lock_wait(analysis, node);
}

/* The kernel has refused to lock a priority-inheriting mutex because it would deadlock. glibc then sleeps on
 * a dummy futex, so the mutex's address is lost. */
static void refused_lock_wait(struct analysis *analysis, struct node *node)
{
	struct node lock = {.type = NODE_LOCK,
	                    .name = "priority-inheriting mutex",
	                    .process = node->process,
	                    .waiter = node->thread,
	                    .rule.guessed = true};

	if (analysis_has_stack(analysis, node->process, node->thread) &&
	    frames_pass_through(&node->thread->stack, "pthread_mutex_lock"))
		analysis_edge(
			analysis, node,
			analysis_node(analysis,
		                      (uint64_t[3]){node->process->pid, node->thread->wait.futex.address},
		                      &lock, expand_refused),
			"was refused %s by the kernel, as a deadlock, and sleeps for good");
}

static bool may_be_orphaned(const struct process *process, const struct thread *thread)
{
	return process->forked && !thread->wait.futex.shared && process_live_threads(process) == 1;
}

/* Evidence does not keep the value of an idle wait, so there the words that were read stand in for it. */
static bool may_queue_behind_writer(const struct process *process, const struct futex_wait *futex)
{
	const struct lock_words *words = futex->expected ? NULL : process_find_lock(process, futex->address);

	return !futex->plain && (word_may_be_of_queued_readers(futex->expected) ||
	                         (words && words->rwlock_address == futex->address));
}

/* Whether a wait that looks idle may be for a lock: a reader that queues behind the writer of an rwlock,
 * pthread_once(), or an rwlock of glibc up to 2.24, whose futex can have any value. */
static bool may_be_disguised(const struct process *process, const struct thread *thread)
{
	return may_queue_behind_writer(process, &thread->wait.futex) ||
	       (futex_may_be_for_once(&thread->wait.futex) &&
	        (thread->wait.futex.expected == 1 || process->forked)) ||
	       (thread->wait.futex.plain && !thread->wait.futex.shared && process_has_old_rwlocks(process));
}

void idle_wait(struct analysis *analysis, struct node *node)
{
	if (node->thread->wait.futex.in_own_frame)
		refused_lock_wait(analysis, node);
	else if (may_be_disguised(node->process, node->thread))
		disguised_lock_wait(analysis, node);
	if (!node->edges.count && may_be_orphaned(node->process, node->thread))
		orphaned_wait(analysis, node);
}

bool idle_wait_may_hide_lock(const struct process *process, const struct thread *thread)
{
	return thread->wait.futex.in_own_frame || may_be_orphaned(process, thread) ||
	       may_be_disguised(process, thread);
}
