/* Waits of java.util.concurrent. Each parks its thread, and names the object that it parks for. */
#include "base/text.h"
#include "runtime/hotspot/threads.h"

enum {
	NEAREST_FRAMES = 2048, /* bytes of stack */
	LONGEST_QUEUE = 256,
	MOST_THREAD_LOCALS = 4096
};

/* "ReentrantLock" for java.util.concurrent.locks.ReentrantLock$NonfairSync. */
static const char *short_name(struct java *java, uint64_t object)
{
	const char *name = java_class_name(java, object);

	if (!text_after(name, "java.util.concurrent."))
		return name;
	name = strrchr(name, '.') + 1;
	return arena_strndup(java->reading->arena, name, strcspn(name, "$"));
}

/* The first reader is in the lock itself. Each other one counts its holds in a ThreadLocal. */
static bool holds_for_reading(struct java *java, const struct java_thread *thread, uint64_t lock)
{
	uint64_t key = java_member(java, lock, "readHolds"), step = java->compresses_oops ? 4 : 8;
	uint32_t length;
	uint64_t first = java_elements(
		java, java_member(java, java_member(java, thread->object, "threadLocals"), "table"), &length);

	if (thread->object == java_member(java, lock, "firstReader"))
		return true;
	for (uint32_t i = 0; key && i < MIN(length, MOST_THREAD_LOCALS); i++) {
		uint64_t entry = java_oop_at(java, first + i * step);

		if (entry && java_member(java, entry, "referent") == key)
			return java_int_member(java, java_member(java, entry, "value"), "count") > 0;
	}
	return false;
}

static bool wants_to_write(const struct java_thread *thread)
{
	return reading_is_in(thread->result, "$WriteLock.lock") ||
	       reading_is_in(thread->result, "$WriteLock.lockInterruptibly") ||
	       reading_is_in(thread->result, "$WriteLock.tryLock");
}

/* A writer waits for every reader, and a reader queues behind a writer that waits. */
static void find_readers(struct java_threads *threads, const struct java_thread *waiter, uint64_t lock)
{
	struct java *java = &threads->java;
	struct language_wait *wait = &waiter->result->wait;

	wait->needs_all = wants_to_write(waiter);
	if (!wait->needs_all) {
		wait->type = "the read lock of ReentrantReadWriteLock";
		/* Its waiters have other holders than the writers do, so it needs a key of its own. */
		wait->address++;
	}
	vec_foreach(thread, &threads->list)
		if (memory_spend(java->memory, 16) &&
		    (wait->needs_all ? holds_for_reading(java, thread, lock)
		                     : wants_to_write(thread) &&
		                               java_member(java, thread->object, "parkBlocker") == lock))
			reading_add_holder(java->reading, wait,
			                   wait->needs_all ? HOLDER_RECORDED : HOLDER_INFERRED,
			                   thread->view->tid);
}

static void lock_wait(struct java_threads *threads, const struct java_thread *thread, uint64_t lock,
                      uint64_t owner)
{
	struct language_wait *wait = &thread->result->wait;

	wait->kind = ON_LOCK;
	wait->anyone_may_end = reading_is_in(thread->result, "Interruptibly");
	if (owner)
		java_add_holder(threads, wait, owner);
	else if (java_field(&threads->java, lock, "firstReader"))
		find_readers(threads, thread, lock);
}

/* The Process is `this` in waitFor(), so it is on the stack: whole, or in compiled code perhaps compressed.
 */
static bool process_wait(struct java *java, const struct java_thread *thread, uint64_t condition)
{
	uint64_t sp = java_word(java, thread->address + java->at->thread_anchor, java->at->anchor_sp);

	for (uint64_t offset = 0; offset < NEAREST_FRAMES; offset += 4) {
		const uint64_t candidates[] = {offset % 8 ? 0 : java_word(java, sp, offset),
		                               java_oop_at(java, sp + offset)};

		for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
			if (text_is(java_class_name(java, candidates[i]), "java.lang.ProcessImpl") &&
			    java_member(java, candidates[i], "condition") == condition)
				return java_process_wait(java, &thread->result->wait, candidates[i]);
	}
	return false;
}

static bool is_idle(const struct java_thread *thread)
{
	static const char *const functions[] = {
		".getTask",        ".awaitWork",      "Queue.take",           "Queue.poll",
		"Deque.takeFirst", "Deque.pollFirst", "ReferenceQueue.remove"};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (reading_is_in(thread->result, functions[i]))
			return true;
	return false;
}

/* signal() moves a waiter to the lock's own queue, and leaves it parked for the condition. Returns that lock.
 */
static uint64_t lock_of_signalled(struct java *java, const struct java_thread *thread, uint64_t condition)
{
	uint64_t lock = text_ends(java_class_name(java, condition), "$ConditionObject")
	                        ? java_member(java, condition, "this$0")
	                        : 0;
	uint64_t node = java_member(java, lock, "exclusiveOwnerThread") ? java_member(java, lock, "tail") : 0;

	for (int i = 0; node && i < LONGEST_QUEUE; i++, node = java_member(java, node, "prev"))
		if ((java_member(java, node, "waiter") ?: java_member(java, node, "thread")) ==
		    thread->object)
			return lock;
	return 0;
}

bool java_park_wait(struct java_threads *threads, const struct java_thread *thread)
{
	struct java *java = &threads->java;
	struct language_wait *wait = &thread->result->wait;
	uint64_t named = java_member(java, thread->object, "parkBlocker");
	uint64_t blocker = lock_of_signalled(java, thread, named) ?: named;
	uint64_t owner = java_member(java, blocker, "exclusiveOwnerThread");

	if (!reading_is_in(thread->result, "Unsafe.park"))
		return false;
	wait->address = blocker;
	wait->type = blocker ? short_name(java, blocker) : NULL;
	if (owner || text_in(wait->type, "ReentrantLock", "ReentrantReadWriteLock")) {
		lock_wait(threads, thread, blocker, owner);
		return true;
	}
	wait->anyone_may_end = true;
	if (reading_is_in(thread->result, "ProcessImpl.waitFor") && process_wait(java, thread, blocker))
		return true;
	if (is_idle(thread) || text_is(wait->type, "ForkJoinPool")) {
		wait->kind = ON_WORK;
		wait->type = NULL;
	} else if (reading_is_in(thread->result, "Queue.put") ||
	           reading_is_in(thread->result, "Deque.putLast")) {
		wait->kind = ON_ROOM;
		wait->type = "BlockingQueue";
	} else if (java_is(java, blocker, "java.util.concurrent.FutureTask") ||
	           text_is(wait->type, "CompletableFuture")) {
		wait->kind = ON_FUTURE;
		java_add_holder(threads, wait, java_member(java, blocker, "runner"));
	} else {
		wait->kind = ON_CONDITION;
		if (text_is(wait->type, "AbstractQueuedSynchronizer"))
			wait->type = reading_is_in(thread->result, "CyclicBarrier.await") ? "CyclicBarrier"
			                                                                  : "Condition";
	}
	return true;
}

/* A queue of the JDK counts its items in a number or in an AtomicInteger. */
static bool has_items(struct java *java, uint64_t queue)
{
	if (java_is(java, queue, "java.util.concurrent.LinkedBlockingQueue"))
		return java_int_member(java, java_member(java, queue, "count"), "value") > 0;
	return java_int_member(java, queue, "count") > 0 || java_int_member(java, queue, "size") > 0;
}

void java_find_pool(struct java *java, const struct java_thread *thread)
{
	uint64_t worker = java_oop_at(
		java, java_thread_field(java, thread->object, java->at->release >= 19 ? "task" : "target"));

	if (!text_ends(java_class_name(java, worker), "ThreadPoolExecutor$Worker"))
		return;
	thread->result->pool = java_member(java, worker, "this$0");
	thread->result->has_backlog = has_items(java, java_member(java, thread->result->pool, "workQueue"));
}
