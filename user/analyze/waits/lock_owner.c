/* A lock that names its owner: a live thread, the waiter itself, a thread of the parent, or one
 * that is gone. */
#include "analyze/graph/describe.h"
#include "analyze/waits/thread_ids.h"
#include "analyze/waits/waits.h"

static void make_cause(struct analysis *analysis, struct node *lock, enum finding_kind kind)
{
	analysis_make_cause(analysis, lock, kind);
	lock->rule.dead_end = kind != KIND_SELF_DEADLOCK;
	/* glibc lets any thread unlock a default mutex. */
	threads_weak_edge(analysis, lock, lock->process);
}

void lock_was_inherited(struct analysis *analysis, struct node *lock, const struct process *parent,
                        const struct thread *holder)
{
	const struct process *child = lock->process;
	struct link link = {describe_node(analysis, lock), .guessed = lock->rule.guessed};

	parent = parent ?: analysis_process(analysis, child->parent);
	/* If the parent runs another program, the child may have been reparented, so do not
	 * blame that parent. */
	if (parent && !holder &&
	    !(analysis_has_identity(analysis, parent) && analysis_has_identity(analysis, child) &&
	      process_same_program(parent, child)))
		parent = NULL;
	link.to = holder ? describe_thread(analysis, parent, holder)
	                 : describe_process(analysis, parent ?: child);
	/* Omit the stack: it shows where the thread is now, not where it was at the fork. */
	link.to.stack = (struct stack){};
	link.why =
		holder ? arena_printf(
				 analysis->arena,
				 "was held at the fork by %s of the parent, and the child has no such thread",
				 link.to.name)
		: parent ? arena_printf(analysis->arena,
	                                "was left at the fork to a thread of the parent, %s, and the child "
	                                "has no such thread",
	                                link.to.name)
		: analysis->snapshot->sees_all_processes
			? "was left at the fork to a thread of the parent, which has since gone"
			: "was left at the fork to a thread of the parent, which is gone or out of sight";
	make_cause(analysis, lock, KIND_INHERITED_LOCK);
	lock->cause->origin = parent;
	vec_push(analysis->arena, &lock->cause->links, link);
}

static bool inherit_from_ancestor(struct analysis *analysis, struct node *lock, int owner)
{
	const struct process *process = lock->process, *parent;

	for (int depth = 0;
	     depth < 16 && process->forked && (parent = analysis_process(analysis, process->parent));
	     depth++, process = parent) {
		const struct thread *holder = thread_ids_find(analysis, parent, owner);

		if (holder && holder->start <= lock->process->start) {
			lock_was_inherited(analysis, lock, parent, holder);
			return true;
		}
	}
	return false;
}

static bool wait_for_other_process(struct analysis *analysis, struct node *lock, int owner)
{
	namesake_vec owners = thread_ids_find_anywhere(analysis, lock->process->namespace_depth, owner);

	vec_foreach(found, &owners)
		analysis_edge(analysis, lock, thread_node(analysis, found->process, found->thread),
		              "is held by %s");
	return lock->edges.count;
}

void lock_owned_by(struct analysis *analysis, struct node *lock, int owner)
{
	const struct process *process = lock->process;
	const struct thread *thread = thread_ids_find(analysis, process, owner);
	bool shared = lock->waiter->wait.futex.shared && lock->waiter->wait.futex.expected >= 0;
	struct chain_node gone;

	if (!owner)
		return;
	if (thread && thread->state != THREAD_DEAD) {
		bool waits_for_it =
			thread->wait.kind == WAIT_LOCK && wait_is_for_lock(&thread->wait, lock->address);

		analysis_edge(analysis, lock, thread_node(analysis, process, thread),
		              waits_for_it ? "is held by that same thread, %s" : "is held by %s");
		if (waits_for_it && wait_is_indefinite(&thread->wait))
			make_cause(analysis, lock, KIND_SELF_DEADLOCK);
		return;
	}
	if (!thread && !thread_ids_are_known(analysis, process))
		return;
	if (lock->waiter->wait.futex.shared &&
	    (wait_for_other_process(analysis, lock, owner) || !analysis->snapshot->sees_all_processes))
		return;
	if (!shared && !thread && inherit_from_ancestor(analysis, lock, owner))
		return;
	/* Thread ids are assigned in increasing order, so the owner existed before this
	 * process was forked. */
	if (!shared && !thread && process->forked && owner > 0 && owner < process->ns_pid) {
		lock_was_inherited(analysis, lock, NULL, NULL);
		return;
	}
	gone = describe_process(analysis, process);
	gone.type = NODE_THREAD;
	gone.name = owner > 0 ? arena_printf(analysis->arena, "thread %d (exited)", owner)
	                      : "a thread that has exited";
	gone.tid = process->namespace_depth ? 0 : MAX(owner, 0);
	make_cause(analysis, lock, KIND_DEAD_OWNER);
	vec_push(analysis->arena, &lock->cause->links,
	         (struct link){describe_node(analysis, lock), gone,
	                       arena_printf(analysis->arena, "is held by %s", gone.name),
	                       .guessed = lock->rule.guessed});
}
