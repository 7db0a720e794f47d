#include "analyze/waits/spin_wait.h"

#include "analyze/waits/waits.h"

/* A thread that has slept for longer is not spinning. */
#define LONGEST_NAP (200 * MSEC)
/* Most forked children end or call exec sooner, and are not worth sampling. */
#define YOUNGEST_CHILD (500 * MSEC)

static bool may_spin(const struct process *process, const struct thread *thread)
{
	if (!process->forked || process->is_32_bit || process->threads.count != 1)
		return false;
	return thread->state == THREAD_RUNNING ||
	       (thread->state == THREAD_ASLEEP && (thread->moved || (wait_will_time_out(&thread->wait) &&
	                                                             !wait_has(&thread->wait, NAMES_FILES))));
}

bool thread_spins_on_lock(const struct process *process, const struct thread *thread)
{
	return process->spin.is_found && may_spin(process, thread);
}

/* A host has many busy workers that a server with no threads has forked. A watch of the whole
 * host leaves those alone. */
static bool is_worth_sampling(const struct analysis *analysis, const struct process *process)
{
	const struct snapshot *snapshot = analysis->snapshot;
	const struct process *parent = snapshot_find_process(snapshot, process->parent);

	if (process->spin.is_found)
		return true;
	return !process->threads.items->moved &&
	       process->threads.items->since >= analysis->now - LONGEST_NAP &&
	       analysis_started(analysis, process) <= analysis->now - YOUNGEST_CHILD &&
	       (snapshot->scoped || !snapshot->settle || (parent && parent->threads.count > 1));
}

void spin_wait_seek(struct analysis *analysis, const struct process *process)
{
	const struct lock_spin *spin = &process->spin;
	struct need need = {NEED_LOCK_SPIN, .pid = process->pid};

	if (!analysis_has_revision(analysis, REVISION_ANSWERS) ||
	    !may_spin(process, process->threads.items) || !is_worth_sampling(analysis, process))
		return;
	/* So that evidence keeps the samples' outcome, whatever it is. */
	analysis_consult(analysis, process);
	if (spin->due && spin->due <= analysis->now)
		analysis_need(analysis, need);
	else
		analysis_has(analysis, spin->fact, need);
}

static void expand_spin_lock(struct analysis *analysis, struct node *lock)
{
	lock_was_inherited(analysis, lock, NULL, NULL);
	/* When the spinning began is not known, but the lock has had no owner since the fork. */
	lock->cause->since = analysis_started(analysis, lock->process);
}

bool spin_wait(struct analysis *analysis, struct node *node)
{
	struct node lock = {
		.type = NODE_LOCK, .name = "spin lock", .process = node->process, .rule.guessed = true};

	if (!thread_spins_on_lock(node->process, node->thread))
		return false;
	analysis_edge(analysis, node,
	              analysis_node(analysis, (uint64_t[3]){node->process->pid, 0, KIND_INHERITED_LOCK + 1},
	                            &lock, expand_spin_lock),
	              "keeps trying %s");
	return true;
}
