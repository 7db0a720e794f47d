/* Waits on a futex: for a lock, for a thread's end, or for a condition that another thread is to signal. */
#include <inttypes.h>

#include "analyze/waits/thread_ids.h"
#include "analyze/waits/waits.h"
#include "analyze/why/runtimes.h"
#include "analyze/why/step.h"
#include "base/text.h"
#include "runtime/glibc/frames.h"

/* What the threads of a process do, as far as that can lead one of them to signal a condition. */
struct company {
	int listeners; /* they run, or wait for a lock or some kind of input */
	int tickers;   /* they wake at a timeout */
};

static const struct company *company_of(struct inquiry *inquiry, const struct process *process)
{
	struct company *company = table_get_number(&inquiry->companies, process->pid);

	if (company)
		return company;
	company = arena_new(inquiry->arena, struct company);
	table_set_number(inquiry->arena, &inquiry->companies, process->pid, company);
	vec_foreach(thread, &process->threads) {
		const struct wait *wait = wait_at_first_look(thread);

		if (thread->state == THREAD_DEAD)
			continue;
		if (wait->kind == WAIT_LOCK || (!wait_is_on_futex(wait) && wait->kind != WAIT_SLEEP))
			company->listeners++;
		else if (wait_will_time_out(wait))
			company->tickers++;
	}
	return company;
}

static const char *kind_of_condition(const struct stack *stack)
{
	return frames_pass_through(stack, "pthread_cond_") || frames_pass_through(stack, "cnd_")
	               ? "condition variable"
	       : frames_pass_through(stack, "sem_")             ? "semaphore"
	       : frames_pass_through(stack, "pthread_barrier_") ? "barrier"
	                                                        : "futex";
}

static const char *fix_of_misuse(const struct stack *stack)
{
	if (frames_pass_through(stack, "pthread_barrier_wait"))
		return "fewer threads have reached the barrier than it counts: have each one arrive on every "
		       "path, errors too";
	if (frames_pass_through(stack, "pthread_cond_destroy"))
		return "a condition variable cannot be destroyed while it has waiters: wake and join them "
		       "first, and in a forked child leave with _exit()";
	return NULL;
}

static bool is_exiting(const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		if (text_in(frame->function, "exit", "Py_FinalizeEx"))
			return true;
	return false;
}

/* The workers of a pool of processes share a semaphore with their parent. */
static bool is_pool_worker(struct analysis *analysis, const struct process *process)
{
	const struct process *parent = analysis_process(analysis, process->parent);

	return parent && (process->forked ||
	                  (analysis_has_identity(analysis, process) &&
	                   analysis_has_identity(analysis, parent) && process_same_program(process, parent)));
}

static void no_waker_step(struct inquiry *inquiry, struct trail *trail, const char *note)
{
	struct analysis *analysis = inquiry->analysis;
	const struct futex_wait *futex = &trail->thread->wait.futex;
	const char *kind = analysis_has_stack(analysis, trail->process, trail->thread)
	                           ? kind_of_condition(&trail->thread->stack)
	                           : "futex";
	const struct lock_words *words =
		lock_words_of(analysis, &(struct node){.process = trail->process, .thread = trail->thread});
	const char *variable = words && analysis_has(analysis, words->variable_fact,
	                                             (struct need){NEED_LOCK_NAME, trail->process->pid,
	                                                           .which = futex->address})
	                               ? words->variable
	                               : NULL;
	const char *name = variable ? arena_printf(inquiry->arena, "%s %.*s", kind,
	                                           (int)strcspn(variable, "+"), variable)
	                            : arena_printf(inquiry->arena, "%s 0x%" PRIx64, kind, futex->address);

	trail_hop(inquiry, trail, "waits on %s", (struct spot){.name = name, .type = NODE_CONDITION})
		->guessed = note;
	trail_end(inquiry, trail, CAUSE_NO_WAKER, note ? WEIGHT_UNKNOWN : WEIGHT_NO_WAKER,
	          arena_printf(inquiry->arena, "%s, which %s", name,
	                       note ? "nothing in sight is about to signal" : "no thread is left to signal"));
	trail->end.fix = fix_of_misuse(&trail->thread->stack);
	trail->end.note = is_exiting(&trail->thread->stack)
	                          ? "It is exiting, and waits for its other threads to end."
	                          : note;
}

bool sibling_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct trail *sibling = trail_of_process(inquiry, trail->process, trail->thread);

	if (!sibling || sibling->is_open || sibling->weight < WEIGHT_UNANSWERED)
		return false;
	trail_join(inquiry, trail, "waits on a condition, perhaps for %s", sibling)->guessed = true;
	/* The sibling's own answer, which is no guess, is to come first. */
	trail->length = -1;
	return true;
}

/* The helper threads of a pool wait on pipes of their own, which bring nothing from outside. */
static bool has_source_of_work(struct inquiry *inquiry, const struct trail *trail)
{
	vec_foreach(thread, &trail->process->threads) {
		const struct trail *other = thread->tid == trail->thread->tid || thread->state == THREAD_DEAD
		                                    ? NULL
		                                    : trail_of_thread(inquiry, trail->process, thread);

		if (other && !other->is_inward && !wait_is_on_futex(&other->thread->wait) &&
		    other->thread->wait.kind != WAIT_SLEEP)
			return true;
	}
	return false;
}

/* Nothing tells who is to signal a condition. Workers wait on one all day, so it counts as idle while any
 * thread can still bring work. A main thread is held to more. */
static void condition_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct company *company = company_of(inquiry, trail->process);
	const struct thread *thread = trail->thread;
	bool is_main = thread->tid == process_live_thread(trail->process)->tid,
	     is_alone = !company->listeners && !company->tickers;

	if (is_main && sibling_step(inquiry, trail))
		return;
	if (wait_will_time_out(&thread->wait) ||
	    (thread->wait.futex.shared && is_pool_worker(inquiry->analysis, trail->process)) ||
	    (!is_alone && (!is_main || has_source_of_work(inquiry, trail) ||
	                   runtime_ticks_by_itself(inquiry->analysis, trail->process, thread))))
		trail_idle(inquiry, trail, "work from another thread");
	else if (thread->wait.futex.shared)
		no_waker_step(inquiry, trail, "It lies in shared memory, so another process may signal it.");
	else if (!is_alone)
		no_waker_step(inquiry, trail,
		              "Its other threads only wait for each other, or wake at a timeout. One of them "
		              "may yet signal it.");
	else
		no_waker_step(inquiry, trail, NULL);
}

/* join_wait() adds no edge to a thread that can move. */
static bool join_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct lock_words *words = lock_words_of(
		inquiry->analysis, &(struct node){.process = trail->process, .thread = trail->thread});
	const struct thread *joined =
		words && (words->is_thread_id || words->joined)
			? thread_ids_find(inquiry->analysis, trail->process,
	                                  words->joined ?: trail->thread->wait.futex.expected)
			: NULL;

	if (!joined || joined->state == THREAD_DEAD)
		return false;
	trail_join(inquiry, trail, "waits for %s to end", trail_of_thread(inquiry, trail->process, joined));
	if (trail_next_is_asleep(trail)) {
		trail->state = trail->end.type == CAUSE_WORK ? STATE_IDLE : STATE_SLEEPING;
		trail->goal = "another thread to end";
	}
	return true;
}

static bool is_unread_lock(const struct trail *trail)
{
	const struct lock_words *words = process_find_lock(trail->process, trail->thread->wait.futex.address);

	return trail->process->libc.fact.state == FACT_FAILED ||
	       trail->thread->stack_fact.state == FACT_FAILED || (words && words->fact.state == FACT_FAILED);
}

void futex_step(struct inquiry *inquiry, struct trail *trail)
{
	enum wait_kind kind = trail->thread->wait.kind;

	if ((kind != WAIT_IDLE && join_step(inquiry, trail)) ||
	    (kind == WAIT_LOCK && graph_step(inquiry, trail, lock_wait)) ||
	    (kind == WAIT_IDLE && idle_wait_may_hide_lock(trail->process, trail->thread) &&
	     graph_step(inquiry, trail, idle_wait)))
		return;
	if (kind == WAIT_LOCK && is_unread_lock(trail))
		return trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
		                 arena_printf(inquiry->arena,
		                              "a lock at 0x%" PRIx64 ", which could not be examined",
		                              trail->thread->wait.futex.address));
	/* lock_wait() adds no edge once the lock's word has changed. */
	if (kind == WAIT_LOCK && frames_pass_through(&trail->thread->stack, "pthread_mutex_")) {
		trail_end(inquiry, trail, CAUSE_BUSY, WEIGHT_BUSY, "a mutex that keeps changing hands");
		return;
	}
	condition_step(inquiry, trail);
}
