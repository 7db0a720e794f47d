/* Waits that a language's runtime has named, and that lead to a thread or a child. */
#include "analyze/why/language_step.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/language_wait.h"
#include "base/text.h"

/* Where any one of several could end the wait, there is no cycle as long as one of them is outside it. */
static bool is_likelier(const struct trail *a, const struct trail *b, const struct language_wait *wait)
{
	if (b && !wait->needs_all && trail_is_loop(a) != trail_is_loop(b))
		return trail_is_loop(b);
	return trail_outweighs(a, b);
}

static const struct trail *heaviest_holder(struct inquiry *inquiry, const struct trail *trail,
                                           const struct language_wait *wait)
{
	const struct trail *best = NULL;

	vec_foreach(tid, &wait->holders) {
		const struct thread *holder = process_find_thread(trail->process, *tid);
		const struct trail *next = holder ? trail_of_thread(inquiry, trail->process, holder) : NULL;

		if (next && is_likelier(next, best, wait))
			best = next;
	}
	return best;
}

static void end_without_holder(struct inquiry *inquiry, struct trail *trail, const struct node *lock,
                               const char *name)
{
	if (lock->rule.dead_end)
		return trail_end(inquiry, trail, CAUSE_CYCLE, WEIGHT_LOOP,
		                 arena_printf(inquiry->arena, "%s, whose holder is gone", name));
	if (lock->language_wait->retries)
		return trail_end(inquiry, trail, CAUSE_BUSY, WEIGHT_BUSY,
		                 arena_printf(inquiry->arena, "%s, which keeps changing hands", name));
	trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
	          arena_printf(inquiry->arena, "%s, whose holder was not found", name));
	trail->end.note =
		lock->language_wait->shared_id
			? "No related process's frames show that it holds the lock. Its holder may have been "
			  "killed, which does not release it."
			: "Nothing records who holds it, and no thread's frames show that. Its holder may "
			  "have returned without releasing it, or it may serve as a signal.";
}

static void lock_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	const struct node *lock = language_lock_node(inquiry->analysis, trail->process, trail->thread, wait);
	const char *name = describe_node(inquiry->analysis, lock).name, *format = NULL;
	const struct trail *best = NULL;

	analysis_expand(inquiry->analysis);
	if (wait->is_for_work && !lock->rule.dead_end)
		return trail_idle(inquiry, trail, "its turn to wait for work");
	trail_hop(inquiry, trail, wait->times_out ? "waits, with a timeout, for %s" : "waits for %s",
	          (struct spot){.node = lock});
	vec_foreach(edge, &lock->edges) {
		const struct thread *holder =
			edge->is_weak || !edge->to->thread
				? NULL
				: process_find_thread(edge->to->process, edge->to->thread->tid);
		const struct trail *next =
			holder ? trail_of_thread(inquiry, edge->to->process, holder) : NULL;

		if (next && is_likelier(next, best, wait)) {
			best = next;
			format = edge->why;
		}
	}
	if (!best)
		return end_without_holder(inquiry, trail, lock, name);
	trail_join(inquiry, trail, format, best)->guessed =
		lock->rule.guessed || wait->basis != HOLDER_RECORDED;
	/* Threads that compute take turns with the GIL all day. */
	if (!text_is(wait->type, "the GIL") || trail->end.type != CAUSE_BUSY)
		lock_step_finish(inquiry, trail, name, NULL);
}

/* A thread that waits for others is as idle or as sleepy as they are. */
static bool holder_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	const struct trail *next = heaviest_holder(inquiry, trail, wait);
	bool is_guess = wait->basis != HOLDER_RECORDED;

	if (!next ||
	    (wait->kind != ON_CONDITION && is_guess && next->weight < WEIGHT_UNANSWERED && !next->is_open))
		return false;
	if (wait->kind != ON_THREAD_END)
		trail_hop(inquiry, trail, language_condition_phrase(wait),
		          language_condition_spot(inquiry, wait));
	trail_join(inquiry, trail,
	           wait->kind == ON_THREAD_END
	                   ? wait->needs_all ? "has finished, and waits for %s to end" : "waits for %s to end"
	           : wait->kind == ON_FUTURE ? "is the result of a task that %s runs"
	                                     : "is probably left to %s",
	           next)
		->guessed = is_guess;
	if (trail_next_is_asleep(trail) && wait->kind != ON_FUTURE) {
		trail->state = trail->end.type == CAUSE_WORK ? STATE_IDLE : STATE_SLEEPING;
		trail->goal = trail->process->language.language == LANGUAGE_GO ? "other goroutines to end"
		                                                               : "another thread to end";
	}
	return true;
}

static void starvation_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	const char *workers =
		wait->holders.count == 1 ? "the pool's only worker waits" : "all workers of the pool wait";
	struct hop *hop = trail_hop(inquiry, trail, "waits for %s", language_condition_spot(inquiry, wait));

	hop->suffix =
		arena_printf(inquiry->arena, ", whose task has not started: %s for such a task", workers);
	hop->guessed = true;
	trail_end(inquiry, trail, CAUSE_CYCLE, WEIGHT_LOOP,
	          arena_printf(inquiry->arena,
	                       "a task that no worker is free to run: %s for the pool's own tasks", workers));
	trail->end.fix = "do not wait for a task from inside the pool that is to run it: run it in place, or "
			 "give it a pool of its own";
	trail->end.note = "It is not known which pool the task was given to. A timeout or a cancellation "
			  "would end the wait.";
}

static void process_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	struct thread *parent = arena_copy(inquiry->arena, trail->thread, sizeof(*parent));

	parent->wait = (struct wait){WAIT_CHILD, .deadline = parent->wait.deadline, .child = wait->number};
	trail->thread = parent;
	child_step(inquiry, trail);
}

/* Each of Python's buffered streams has a lock, which a thread keeps while it is blocked in a write. */
static bool stream_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *process = trail->process;
	const struct trail *best = NULL;
	bool is_in_lock = false;

	if (process->language.language != LANGUAGE_PYTHON ||
	    wait_indefinite_kind(&trail->thread->wait) != WAIT_IDLE ||
	    !analysis_has_stack(inquiry->analysis, process, trail->thread))
		return false;
	vec_foreach(frame, &trail->thread->stack.frames)
		is_in_lock |= text_after(frame->function, "PyThread_acquire_lock") != NULL;
	vec_foreach(thread, &process->threads)
		if (is_in_lock && !best && thread->wait.kind == WAIT_WRITE)
			best = trail_of_thread(inquiry, process, thread);
	if (best)
		trail_join(inquiry, trail,
		           "waits for a lock inside the interpreter, probably that of the stream of %s", best)
			->guessed = true;
	return best;
}

static const struct language_thread *known_of(struct inquiry *inquiry, const struct trail *trail)
{
	/* Only a wait on a futex, or in an event loop, can be more than its system call. */
	bool may_matter = wait_is_on_futex(&trail->thread->wait) || inquiry->analysis->snapshot->explains;

	return may_matter ? language_thread_of(inquiry->analysis, trail->process, trail->thread, false)
	                  : process_language_thread(trail->process, trail->thread);
}

static bool runtime_idles(const struct process *process, const struct thread *thread)
{
	enum wait_kind kind = thread->wait.kind;

	return thread_is_go_poller(process, thread) ||
	       (thread_is_of_runtime(process, thread) &&
	        (kind == WAIT_IDLE || kind == WAIT_JOIN || kind == WAIT_SLEEP ||
	         (kind == WAIT_LOCK && wait_will_time_out(&thread->wait))));
}

bool language_lock_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct language_thread *known = known_of(inquiry, trail);

	if (inquiry->analysis->snapshot->explains && wait_is_on_futex(&trail->thread->wait) &&
	    language_is_pending(inquiry->analysis, trail->process)) {
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN, "something that has not been read");
		return true;
	}
	if (known && known->wait.kind == ON_LOCK) {
		trail->thread = language_thread_at_rest(inquiry->arena, trail->thread, &known->wait);
		trail->since = trail->thread->since;
		trail->since_is_lower_bound = trail->thread->since_is_lower_bound;
		lock_step(inquiry, trail, &known->wait);
		return true;
	}
	if (!runtime_idles(trail->process, trail->thread))
		return false;
	trail_idle(inquiry, trail,
	           arena_printf(inquiry->arena, "work from the %s runtime",
	                        language_title(trail->process->language.language)));
	trail->is_inward = true;
	return true;
}

bool language_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct language_thread *known = known_of(inquiry, trail);
	const struct language_wait *wait = known ? &known->wait : NULL;

	switch (wait ? wait->kind : ON_SYSTEM_CALL) {
	case ON_PROCESS_END:
		process_step(inquiry, trail, wait);
		return true;
	case ON_EVENT_LOOP:
		return language_event_loop_step(inquiry, trail, wait);
	case ON_THREAD_END:
	case ON_FUTURE:
	case ON_CONDITION:
	case ON_CHANNEL:
	case ON_ROOM:
	case ON_WORK:
	case ON_NOBODY:
		if (wait->basis == HOLDER_STARVED)
			starvation_step(inquiry, trail, wait);
		else if (!holder_step(inquiry, trail, wait))
			language_condition_step(inquiry, trail, wait);
		return true;
	case ON_TIMER:
		sleep_step(inquiry, trail);
		return true;
	case ON_SYSTEM_CALL:
		return known && stream_step(inquiry, trail);
	case ON_LOCK:
	case ON_INPUT:
	case ON_OUTPUT:
	case ON_CLIENTS:
	case ON_CONNECTION:
	case LANGUAGE_WAIT_KINDS:
		break;
	}
	return false;
}
