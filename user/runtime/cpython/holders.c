/* Infers who holds a lock that records no owner, and who runs the task behind a future. */
#include "base/text.h"
#include "runtime/cpython/threads.h"

enum {
	DEEPEST_WRAPPER = 3,
	QUEUE_WORDS = 16
};

/* The threads that seem to hold one lock. */
struct claims {
	struct language_wait by_with;
	struct language_wait by_acquire;
	int_vec waiting_acquirers; /* they name the lock and acquire(), but may only be waiting for it */
};

struct search {
	struct python_threads *threads;
	struct python *python;
	struct table claims; /* by lock, for those that are awaited */
	const struct python_thread *thread;
	uint64_t released; /* the lock that the thread has let go of in Condition.wait(), or 0 */
};

static void note_shared_lock(struct search *search, uint64_t lock)
{
	struct python *python = search->python;

	if (python_is(python, lock, "_multiprocessing.SemLock") &&
	    (int32_t)python_lock_word(python, lock, SEMLOCK_COUNT) > 0 &&
	    python_lock_word(python, lock, LOCK_OWNER) == search->thread->ident &&
	    memory_spend(python->memory, 16))
		vec_push(python->reading->arena, &search->thread->result->shared_locks,
		         python_shared_id(python, lock));
}

static void claim(struct search *search, uint64_t lock, enum holder_basis basis)
{
	struct claims *claims = lock != search->released ? table_get_number(&search->claims, lock) : NULL;
	int tid = search->thread->view->tid;

	if (search->python->reading->semaphore_count)
		note_shared_lock(search, lock);
	if (claims && basis == HOLDER_GUESSED && lock == search->thread->awaited_lock)
		vec_push(search->python->scratch, &claims->waiting_acquirers, tid);
	else if (claims)
		reading_add_holder(search->python->reading,
		                   basis == HOLDER_INFERRED ? &claims->by_with : &claims->by_acquire, basis,
		                   tid);
}

static void search_frame(struct search *search, const struct python_frame *frame, int depth);

/* A Condition, multiprocessing's locks and many a program's own classes wrap a lock. A function under
 * @contextmanager is a generator, which may be in a `with` block itself. */
static void claim_wrapped(struct search *search, uint64_t object, enum holder_basis basis, int depth)
{
	binding_vec attributes = python_attributes(search->python, object);

	claim(search, object, basis);
	vec_foreach(attribute, &attributes) {
		struct python_frame inner =
			text_is(attribute->name, "gen") && depth < DEEPEST_WRAPPER
				? python_frame_of_generator(search->python, attribute->value)
				: (struct python_frame){};

		if (inner.code)
			search_frame(search, &inner, depth + 1);
		claim(search, attribute->value, basis);
	}
}

static bool acquires(struct python *python, const struct python_frame *frame)
{
	return !text_ends(frame->code->file, "/threading.py") &&
	       (python_uses_name(python, frame, "acquire") ||
	        python_uses_name(python, frame, "enter_context"));
}

static void search_frame(struct search *search, const struct python_frame *frame, int depth)
{
	struct python *python = search->python;
	object_vec entered = python_entered(python, frame);
	binding_vec reachable = acquires(python, frame) ? python_reachable(python, frame) : (binding_vec){};

	vec_foreach(object, &entered)
		claim_wrapped(search, *object, HOLDER_INFERRED, depth);
	vec_foreach(binding, &reachable) {
		claim(search, binding->value, HOLDER_GUESSED);
		if (text_in(python_type_name(python, binding->value), "Condition", "Lock", "RLock"))
			claim_wrapped(search, binding->value, HOLDER_GUESSED, DEEPEST_WRAPPER);
	}
}

static void search_thread(struct search *search, const struct python_thread *thread)
{
	struct python *python = search->python;

	search->thread = thread;
	search->released = 0;
	vec_foreach(frame, &thread->frames) {
		if (python_frame_is(frame, "/threading.py", "wait") && !search->released)
			search->released =
				python_attribute(python, python_local(python, frame, "self"), "_lock");
		search_frame(search, frame, 0);
	}
}

/* With no other thread left, the lock is the waiter's own, or else that of a thread which is gone. In a
 * forked child the latter is likely in any case, if the waiter uses it as a mutex. */
static void blame_without_claim(const struct search *search, const struct python_thread *thread,
                                const struct claims *claims)
{
	struct reading *reading = search->python->reading;
	struct language_wait *wait = &thread->result->wait;
	bool is_alone = reading->view_count == 1;

	if (is_alone && !reading->forked && claims->waiting_acquirers.count) {
		reading_add_holder(reading, wait, HOLDER_GUESSED, thread->view->tid);
	} else if (is_alone || (reading->forked && !claims->waiting_acquirers.count &&
	                        !thread->frames.items->shown->is_library)) {
		wait->basis = is_alone && reading->forked ? HOLDER_INFERRED : HOLDER_GUESSED;
		wait->holder_is_gone = true;
	}
}

static void find_lock_holders(struct search *search)
{
	struct python *python = search->python;

	vec_foreach(thread, &search->threads->list)
		if (thread->awaited_lock && !table_get_number(&search->claims, thread->awaited_lock))
			table_set_number(python->scratch, &search->claims, thread->awaited_lock,
			                 arena_new(python->scratch, struct claims));
	if (!search->claims.count && !python->reading->semaphore_count)
		return;
	vec_foreach(thread, &search->threads->list)
		search_thread(search, thread);
	vec_foreach(thread, &search->threads->list) {
		const struct claims *claims = table_get_number(&search->claims, thread->awaited_lock);
		const struct language_wait *best;

		if (!claims)
			continue;
		best = claims->by_with.holders.count ? &claims->by_with : &claims->by_acquire;
		thread->result->wait.basis = best->basis;
		thread->result->wait.holders = best->holders;
		if (!best->holders.count)
			blame_without_claim(search, thread, claims);
	}
}

static bool is_pending_task(struct python *python, uint64_t item)
{
	uint64_t future = python_is(python, item, "_WorkItem") ? python_attribute(python, item, "future") : 0;

	return future && text_is(python_text(python, python_attribute(python, future, "_state")), "PENDING");
}

/* A SimpleQueue keeps its items in a list, or from 3.13 in an array whose length comes after it. */
static bool has_pending_task(struct python *python, uint64_t queue)
{
	for (int i = 0; i < QUEUE_WORDS && 8 * (uint64_t)i < python_size_of(python, queue); i++) {
		uint64_t word = python_member(python, queue, 8 * i);
		object_vec items = python_items(python, word);

		for (uint64_t j = 0;
		     python->at->minor >= 13 && j < MIN(python_member(python, queue, 8 * i + 8), 1024); j++)
			if (is_pending_task(python, memory_word(python->memory, word + 8 * j)))
				return true;
		vec_foreach(item, &items)
			if (is_pending_task(python, *item))
				return true;
	}
	return false;
}

static void find_runners(struct python_threads *threads)
{
	struct python *python = &threads->python;
	struct table runners = {}, queues = {};
	bool any_is_unstarted = false;

	vec_foreach(thread, &threads->list)
		if (thread->future)
			table_set_number(python->scratch, &runners, thread->future, thread);
	vec_foreach(thread, &threads->list) {
		const struct python_thread *runner = table_get_number(&runners, thread->awaited_future);

		if (runner)
			reading_add_holder(python->reading, &thread->result->wait, HOLDER_RECORDED,
			                   runner->view->tid);
		thread->result->wait.anyone_may_end |= runner != NULL;
		any_is_unstarted |= !runner && thread->result->wait.kind == ON_FUTURE;
	}
	vec_foreach(thread, &threads->list) {
		if (!any_is_unstarted || !thread->queue || table_get_number(&queues, thread->queue))
			continue;
		table_set_number(python->scratch, &queues, thread->queue, thread);
		thread->result->has_backlog = has_pending_task(python, thread->queue);
	}
}

void python_find_holders(struct python_threads *threads)
{
	find_lock_holders(&(struct search){threads, .python = &threads->python});
	find_runners(threads);
}
