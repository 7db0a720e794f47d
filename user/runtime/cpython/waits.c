/* What a Python thread waits for. Its futex must be that of a lock on its innermost frame's stack, and its
 * frames in the standard library then say what that lock is used for. */
#include "base/text.h"
#include "runtime/cpython/threads.h"

enum {
	LARGEST_LOCK = 256,
	DEEPEST_AWAIT = 32,
	TASK_WORDS = 32
};

/* Waits that are built on Condition.wait(), by the frame that calls it. */
static const struct use {
	const char *file;
	const char *function;
	enum language_wait_kind kind;
	const char *type;
} uses[] = {
	{"/threading.py", "wait", ON_CONDITION, "threading.Event"},
	{"/threading.py", "acquire", ON_CONDITION, "threading.Semaphore"},
	{"/threading.py", "_wait", ON_CONDITION, "threading.Barrier"},
	{"/threading.py", "_enter", ON_CONDITION, "threading.Barrier"},
	{"/threading.py", "run", ON_TIMER, NULL},
	{"/queue.py", "get", ON_WORK, "queue.Queue"},
	{"/queue.py", "put", ON_ROOM, "queue.Queue"},
	{"/queue.py", "join", ON_CONDITION, "the unfinished tasks of queue.Queue"},
	{"/futures/_base.py", "result", ON_FUTURE, "Future"},
	{"/futures/_base.py", "exception", ON_FUTURE, "Future"},
	{"/futures/_base.py", "wait", ON_FUTURE, "a set of futures"},
	{"/futures/_base.py", "as_completed", ON_FUTURE, "a set of futures"},
	{"/multiprocessing/pool.py", "wait", ON_FUTURE, "a result of multiprocessing.Pool"},
	{"/multiprocessing/pool.py", "next", ON_FUTURE, "a result of multiprocessing.Pool"},
	{"/multiprocessing/queues.py", "_feed", ON_WORK, "multiprocessing.Queue"},
};

static const struct use *use_of(const struct python_frame *frame)
{
	for (const struct use *use = uses; use < uses + ARRAY_SIZE(uses); use++)
		if (python_frame_is(frame, use->file, use->function))
			return use;
	return NULL;
}

/* A lock is a pointer to a semaphore, or from 3.13 may be a PyMutex. The waiter for that sleeps on its own
 * stack, just after the mutex's address. */
static bool sleeps_on(struct python *python, uint64_t object, uint64_t futex)
{
	if (!text_in(python_type_name(python, object), "_thread.lock", "_thread.RLock",
	             "_multiprocessing.SemLock", "_queue.SimpleQueue"))
		return false;
	return python_lock_word(python, object, LOCK_HANDLE) == futex ||
	       (python->at->minor >= 13 && memory_word(python->memory, futex - sizeof(uint64_t)) - object <
	                                           MIN(python_size_of(python, object), LARGEST_LOCK));
}

/* Stale slots do no harm here, since the futex must match. */
static uint64_t awaited_object(struct python *python, const struct python_thread *thread)
{
	object_vec slots = python_stack_slots(python, thread->frames.items);

	vec_foreach(slot, &slots)
		if (sleeps_on(python, *slot, thread->view->futex))
			return *slot;
	return 0;
}

/* The name under which the program's own code knows the object, or something that has it as an attribute. */
static const char *variable_of(struct python *python, const struct python_thread *thread, uint64_t object)
{
	vec_foreach(frame, &thread->frames) {
		binding_vec reachable;

		if (frame->shown->is_library) {
			uint64_t self = python_local(python, frame, "self");
			binding_vec attributes = python_attributes(python, self);

			vec_foreach(attribute, &attributes)
				object = attribute->value == object ? self : object;
			continue;
		}
		reachable = python_reachable(python, frame);
		vec_foreach(binding, &reachable)
			if (binding->value == object)
				return arena_strdup(python->reading->arena, binding->name);
		break;
	}
	return NULL;
}

/* A thousand threads can wait for one lock. */
static const char *name_once(struct python_threads *threads, const struct python_thread *thread,
                             uint64_t object)
{
	const char *name = table_get_number(&threads->variables, object)
	                           ?: variable_of(&threads->python, thread, object) ?: "";

	table_set_number(threads->python.scratch, &threads->variables, object, (void *)name);
	return *name ? name : NULL;
}

static void set_owner(struct python_threads *threads, struct language_wait *wait, uint64_t ident)
{
	int tid = ident ? python_tid_of_ident(threads, ident) : 0;

	reading_add_holder(threads->python.reading, wait, HOLDER_RECORDED, tid);
	if (ident && !tid && !table_get_number(&threads->newcomers, ident)) {
		wait->basis = HOLDER_RECORDED;
		wait->holder_is_gone = true;
	}
}

static bool gil_wait(struct python_threads *threads, const struct python_thread *thread)
{
	struct python *python = &threads->python;
	struct language_wait *wait = &thread->result->wait;
	const struct python_thread *holder =
		thread->gil && memory_int(python->memory, thread->gil + python->at->gil_locked) == 1
			? table_get_number(&threads->by_state,
	                                   python_member(python, thread->gil, python->at->gil_holder))
			: NULL;

	if (holder == thread)
		python->reading->result.gil_holder = thread->view->tid;
	if (!thread->gil || thread->view->futex - thread->gil >= (uint64_t)python->at->gil_size)
		return false;
	*wait = (struct language_wait){ON_LOCK, "the GIL", .address = thread->gil, .retries = true};
	if (holder && holder != thread)
		reading_add_holder(python->reading, wait, HOLDER_RECORDED, holder->view->tid);
	return true;
}

/* From 3.13 these sleep on an event inside the thread's handle, and on no object. */
static bool join_wait(struct python_threads *threads, const struct python_thread *thread, uint64_t lock)
{
	struct python *python = &threads->python;
	const struct python_frame *top = thread->frames.items;
	struct language_wait *wait = &thread->result->wait;
	uint64_t self;

	if ((!lock && python->at->minor < 13) || !text_ends(top->code->file, "/threading.py"))
		return false;
	if (text_is(top->code->name, "_shutdown")) {
		reading_await_others(python->reading, thread->result);
		return true;
	}
	if (!text_in(top->code->name, "join", "_wait_for_tstate_lock"))
		return false;
	self = python_local(python, top, "self");
	wait->kind = ON_THREAD_END;
	reading_add_holder(python->reading, wait, HOLDER_RECORDED,
	                   python_tid_of_ident(threads, python_integer(python, python_attribute(python, self,
	                                                                                        "_ident"))));
	return true;
}

static bool import_wait(struct python_threads *threads, const struct python_thread *thread)
{
	struct python *python = &threads->python;
	struct language_wait *wait = &thread->result->wait;
	uint64_t self = python_local(python, thread->frames.items, "self");

	if (!python_is(python, self, "_ModuleLock") || !text_is(thread->frames.items->code->name, "acquire"))
		return false;
	wait->kind = ON_LOCK;
	wait->type = "the import lock of module";
	wait->variable = python_text(python, python_attribute(python, self, "name"));
	wait->address = self;
	set_owner(threads, wait, python_integer(python, python_attribute(python, self, "owner")));
	return true;
}

/* Condition.wait() sleeps on a lock of its own making. Afterwards it takes the condition's lock again. */
static bool condition_wait(struct python *python, struct python_thread *thread, uint64_t lock)
{
	const struct python_frame *frame = thread->frames.items, *end = frame + thread->frames.count;
	struct language_wait *wait = &thread->result->wait;
	const struct use *use;

	if (!python_frame_is(frame, "/threading.py", "wait") || lock != python_local(python, frame, "waiter"))
		return false;
	wait->kind = ON_CONDITION;
	wait->type = "threading.Condition";
	wait->address = python_local(python, frame++, "self");
	frame += frame < end && python_frame_is(frame, "/threading.py", "wait_for");
	for (; frame < end && (use = use_of(frame)); frame++) {
		/* A barrier's own wait() is not an event's, and only a Timer's run() waits. */
		if (text_is(use->file, "/threading.py") && !text_is(wait->type, "threading.Condition") &&
		    !(use->kind == ON_TIMER && wait->times_out))
			break;
		wait->kind = use->kind;
		wait->type = use->type;
		wait->address = python_local(python, frame, "self") ?: wait->address;
		if (use->kind != ON_CONDITION)
			break;
	}
	if (text_is(wait->type, "Future"))
		thread->awaited_future = wait->address;
	return true;
}

uint64_t python_shared_id(struct python *python, uint64_t lock)
{
	const struct reading *reading = python->reading;
	uint64_t handle = python_lock_word(python, lock, LOCK_HANDLE);

	for (size_t i = 0; i < reading->semaphore_count && memory_spend(python->memory, 1); i++)
		if (reading->semaphores[i].start == handle)
			return reading->semaphores[i].id;
	return 0;
}

static void shared_wait(struct python *python, const struct python_thread *thread, uint64_t lock)
{
	struct language_wait *wait = &thread->result->wait;
	bool is_mutex = (int32_t)python_lock_word(python, lock, SEMLOCK_MAXIMUM) == 1;

	wait->kind = is_mutex ? ON_LOCK : ON_CONDITION;
	wait->type = is_mutex ? "multiprocessing.Lock" : "multiprocessing.Semaphore";
	wait->shared_id = python_shared_id(python, lock);
	wait->anyone_may_end = true;
	for (size_t i = 0; i < MIN(thread->frames.count, 2); i++) {
		const struct python_frame *frame = &thread->frames.items[i];
		bool is_in_queue = text_ends(frame->code->file, "/multiprocessing/queues.py");

		if (is_in_queue && is_mutex) {
			wait->type = "the lock of multiprocessing.Queue";
			wait->is_for_work = text_is(frame->code->name, "get");
		} else if (is_in_queue) {
			wait->kind = ON_ROOM;
			wait->type = "multiprocessing.Queue";
		} else if (python_frame_is(frame, "/multiprocessing/synchronize.py", "wait") && !is_mutex) {
			wait->type = "multiprocessing.Condition";
		}
	}
}

static void object_wait(struct python_threads *threads, struct python_thread *thread, uint64_t object)
{
	struct python *python = &threads->python;
	struct language_wait *wait = &thread->result->wait;
	const char *type = python_type_name(python, object);

	wait->address = object;
	if (text_is(type, "_queue.SimpleQueue")) {
		wait->kind = ON_WORK;
		wait->type = "queue.SimpleQueue";
	} else if (text_is(type, "_multiprocessing.SemLock")) {
		shared_wait(python, thread, object);
	} else if (text_is(type, "_thread.RLock")) {
		wait->kind = ON_LOCK;
		wait->type = "threading.RLock";
		set_owner(threads, wait, python_lock_word(python, object, LOCK_OWNER));
	} else if (!condition_wait(python, thread, object)) {
		wait->kind = ON_LOCK;
		wait->type = "threading.Lock";
		wait->anyone_may_end = true;
		thread->awaited_lock = object;
	}
}

/* A task is a struct of C that no header describes, but only one of its members is a coroutine. */
static uint64_t first_coroutine(struct python *python, const object_vec *objects)
{
	vec_foreach(object, objects)
		if (python_is(python, *object, "coroutine"))
			return *object;
	return 0;
}

static struct stack stack_of_task(struct python *python, uint64_t task)
{
	size_t count = MIN(python_size_of(python, task) / sizeof(uint64_t), TASK_WORDS);
	uint64_t *words = memory_copy(python->memory, task, count * sizeof(*words));
	uint64_t coroutine = first_coroutine(python, &(object_vec){words, words ? count : 0, 0});
	struct python_frame frames[DEEPEST_AWAIT];
	size_t first = DEEPEST_AWAIT;

	while (first && (frames[first - 1] = python_frame_of_generator(python, coroutine)).code) {
		object_vec slots = python_stack_slots(python, &frames[--first]);

		/* What it awaits is on its stack. Above that may be stale slots, of coroutines that have
		 * ended. */
		slots.count = MIN(slots.count, python_count_live_slots(python, &frames[first]));
		coroutine = first_coroutine(python, &slots);
	}
	return python_keep_stack(python, &(python_frame_vec){frames + first, DEEPEST_AWAIT - first, 0}, true);
}

/* With no timer and no callback, the loop polls without a timeout. */
static void event_loop_wait(struct python *python, const struct python_thread *thread)
{
	struct language_wait *wait = &thread->result->wait;

	if (thread->frames.count < 2 || thread->view->has_timeout ||
	    !python_frame_is(&thread->frames.items[1], "/asyncio/base_events.py", "_run_once"))
		return;
	wait->kind = ON_EVENT_LOOP;
	vec_foreach(frame, &thread->frames)
		if (python_frame_is(frame, "/asyncio/base_events.py", "run_until_complete"))
			wait->task = stack_of_task(python, python_local(python, frame, "future"));
}

void python_find_wait(struct python_threads *threads, struct python_thread *thread)
{
	struct python *python = &threads->python;
	struct language_wait *wait = &thread->result->wait;
	uint64_t object;

	if (wait_kinds[thread->view->wait].traits & POLLS)
		event_loop_wait(python, thread);
	if (gil_wait(threads, thread) || !thread->view->futex || !thread->frames.count)
		return;
	object = awaited_object(python, thread);
	wait->times_out = thread->view->has_timeout;
	/* Python runs its handlers in the main thread, where an exception from one ends any wait. */
	wait->handler_may_end = thread->result->role == THREAD_MAIN;
	if (join_wait(threads, thread, object) || !object || import_wait(threads, thread))
		return;
	object_wait(threads, thread, object);
	wait->handler_may_end |= wait->anyone_may_end;
	if (wait->kind != ON_WORK && wait->kind != ON_TIMER && !wait->is_for_work)
		wait->variable = name_once(threads, thread, wait->address);
}
