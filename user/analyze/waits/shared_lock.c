/* A lock of Python's multiprocessing is a semaphore in shared memory. Only the process that has acquired it
 * knows that, and the lock is handed down in a family. So its holder is sought among the waiter's relatives.
 */
#include "analyze/waits/language_wait.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

enum {
	DEEPEST_FAMILY = 16,
	MOST_RELATIVES = 4096
};

static bool is_python(struct analysis *analysis, const struct process *process)
{
	analysis_consult(analysis, process);
	analysis_has_language_threads(analysis, process, false);
	return process->language.language == LANGUAGE_PYTHON;
}

/* The topmost ancestor that runs the same program. NULL while that is not known. */
static const struct process *find_top(struct analysis *analysis, const struct process *process)
{
	for (int depth = 0; depth < DEEPEST_FAMILY; depth++) {
		const struct process *parent = analysis_process(analysis, process->parent);

		if (!parent || parent->start > process->start || parent == process)
			break;
		if (!analysis_has_identity(analysis, process) || !analysis_has_identity(analysis, parent))
			return NULL;
		if (!process_same_program(parent, process))
			break;
		process = parent;
	}
	return process;
}

/* Workers whose parent has ended are siblings under whoever adopted them. */
static process_vec list_family(struct analysis *analysis, const struct process *top)
{
	const struct process *parent = analysis_process(analysis, top->parent);
	process_vec family = {};

	vec_push(analysis->arena, &family, top);
	vec_foreach(sibling, parent ? &analysis_consult(analysis, parent)->children : &(process_vec){})
		if (*sibling != top && text_is((*sibling)->name, top->name))
			vec_push(analysis->arena, &family, *sibling);
	for (size_t i = 0; i < MIN(family.count, MOST_RELATIVES); i++)
		if (is_python(analysis, family.items[i]))
			vec_foreach(child, &analysis_consult(analysis, family.items[i])->children)
				vec_push(analysis->arena, &family, *child);
	return family;
}

static void add_holders_in(struct analysis *analysis, struct node *lock, const struct process *process)
{
	vec_foreach(known, &process->language_threads.threads) {
		const struct thread *thread = process_find_thread(process, known->tid);
		bool holds_it = false;

		vec_foreach(id, &known->shared_locks)
			holds_it |= *id == lock->language_wait->shared_id;
		if (holds_it && thread)
			analysis_edge(analysis, lock, thread_node(analysis, process, thread),
			              "is held by %s");
	}
}

/* A process that has not mapped the semaphore, or that has ended since the look, cannot release it. */
static bool may_have_lock(const struct process *process, uint64_t shared_id)
{
	enum fact_state threads = process->language_threads.fact.state;

	vec_foreach(id, &process->language_threads.semaphores)
		if (*id == shared_id)
			return true;
	return process->language.fact.state != FACT_GONE && threads != FACT_KNOWN && threads != FACT_GONE;
}

/* Whether the process could hold the lock unseen, or could have passed it on while others were read. */
static bool is_opaque(const struct process *process, const struct process *top)
{
	if (!process_live_thread(process) ||
	    (process->language.fact.state == FACT_KNOWN && process->language.language != LANGUAGE_PYTHON))
		return false;
	vec_foreach(thread, &process->threads)
		if (thread->state == THREAD_RUNNING ||
		    (thread->moved && process != top && wait_is_indefinite(&thread->left_wait)))
			return true;
	return process->language_threads.fact.state != FACT_KNOWN || process->language_threads.is_cut_short;
}

/* A queue's holder always has the queue in a frame, so none in sight means that it was killed. The program's
 * own lock may have been acquired in a function that has returned. */
void shared_lock_expand(struct analysis *analysis, struct node *lock)
{
	const struct process *top = find_top(analysis, lock->process);
	process_vec family = list_family(analysis, top ?: lock->process);
	bool may_be_hidden = !top || analysis->snapshot->is_core || family.count > MOST_RELATIVES ||
	                     !text_ends(lock->name, "Queue");

	lock->rule.guessed = true;
	vec_foreach(process, &family) {
		add_holders_in(analysis, lock, *process);
		may_be_hidden |= may_have_lock(*process, lock->language_wait->shared_id) &&
		                 is_opaque(*process, family.items[0]);
	}
	if (!lock->edges.count && !may_be_hidden)
		language_lock_lost_holder(analysis, lock, "a process that has ended");
	else if (!lock->edges.count)
		node_can_move(lock, MOVE_UNSEEN_HOLDER);
	else if (lock->language_wait->is_for_work)
		node_can_move(lock, MOVE_IDLE);
}
