/* Waits on an object's monitor: `synchronized`, and Object.wait(). */
#include "base/text.h"
#include "runtime/hotspot/threads.h"

enum {
	ANONYMOUS_OWNER =
		1, /* the owner took the lock before it had a monitor, and has it on its lock stack */
	LARGEST_LOCK_STACK = 32,
	BLOCKED_ON_MONITOR = 0x400, /* in a Thread's status */
	Z_REMAPPED = 0xf000 /* one of these bits is set in a pointer of ZGC, and the address lies above it */
};

uint64_t java_monitor_object(struct java *java, uint64_t monitor)
{
	uint64_t object = monitor ? java_word(java, monitor, java->at->monitor_object) : 0;

	return java->at->release >= 16 ? memory_word(java->memory, object) : object;
}

static bool has_on_lock_stack(struct java *java, const struct java_thread *thread, uint64_t object)
{
	const struct hotspot_layout *at = java->at;
	uint64_t stack = thread->address + at->thread_lock_stack, first = stack + at->lock_stack_base;
	uint64_t end = thread->address + (uint32_t)java_int(java, stack, at->lock_stack_top);

	if (java->hides_objects && object & Z_REMAPPED)
		object >>= __builtin_ctzll(object & Z_REMAPPED) + 1;
	for (uint64_t i = 0; object && i < LARGEST_LOCK_STACK && first + 8 * i < end; i++)
		if (java_word(java, first, 8 * i) == object)
			return true;
	return false;
}

/* The owner is the thread's address, or from 24 its id; or else an address in its stack. */
static bool owns(struct java *java, const struct java_thread *thread, uint64_t monitor, uint64_t owner)
{
	const struct hotspot_layout *at = java->at;
	uint64_t locker = !at->monitor_stack_locker  ? owner
	                  : owner == ANONYMOUS_OWNER ? java_word(java, monitor, at->monitor_stack_locker)
	                                             : 0;

	if (owner ==
	    (at->thread_owner_id ? java_word(java, thread->address, at->thread_owner_id) : thread->address))
		return true;
	if (java_word(java, thread->address, at->thread_stack_base) - locker - 1 <
	    java_word(java, thread->address, at->thread_stack_size))
		return true;
	return owner == ANONYMOUS_OWNER && at->thread_lock_stack &&
	       has_on_lock_stack(java, thread, java_monitor_object(java, monitor));
}

static const struct java_thread *owner_of(struct java_threads *threads, uint64_t monitor)
{
	struct java *java = &threads->java;
	const struct java_thread *known = table_get_number(&threads->monitor_owners, monitor);
	uint64_t owner = java_word(java, monitor, java->at->monitor_owner);

	vec_foreach(thread, &threads->list)
		if (!known && owner && !memory_is_spent(java->memory) && owns(java, thread, monitor, owner))
			known = thread;
	table_set_number(java->scratch, &threads->monitor_owners, monitor, (void *)known);
	return known;
}

static const char *name_monitor(struct java *java, uint64_t object)
{
	const char *name = java_class_name(java, object);
	uint64_t klass = text_is(name, "java.lang.Class")
	                         ? java_word(java, object, memory_int(java->memory, java->at->mirror_klass))
	                         : 0;

	memory_spend(java->memory, LONGEST_TEXT);
	if (klass)
		return arena_printf(java->reading->arena, "the monitor of class %s",
		                    java_klass_name(java, klass));
	return *name ? arena_printf(java->reading->arena, "the monitor of a %s", name) : "a monitor";
}

static void notification_wait(struct java_threads *threads, const struct java_thread *thread, uint64_t object)
{
	struct language_wait *wait = &thread->result->wait;

	wait->anyone_may_end = true;
	if (reading_is_in(thread->result, "java.lang.Thread.join")) {
		wait->kind = ON_THREAD_END;
		wait->type = NULL;
		java_add_holder(threads, wait, object);
	} else if (reading_is_in(thread->result, "TimerThread.mainLoop") ||
	           reading_is_in(thread->result, "ReferenceQueue.remove")) {
		wait->kind = ON_WORK;
		wait->type = NULL;
	} else if (!java_process_wait(&threads->java, wait, object)) {
		wait->kind = ON_CONDITION;
	}
}

bool java_monitor_wait(struct java_threads *threads, const struct java_thread *thread)
{
	struct java *java = &threads->java;
	struct language_wait *wait = &thread->result->wait;
	uint64_t entering = java_word(java, thread->address, java->at->thread_entering);
	uint64_t monitor = entering ?: java_word(java, thread->address, java->at->thread_waiting);
	const struct java_thread *owner;

	if (!monitor)
		return false;
	wait->type = name_monitor(java, java_monitor_object(java, monitor));
	wait->address = monitor;
	/* After notify(), a thread needs the monitor again before it can leave wait(). */
	if (!entering && !(memory_int(java->memory, java_thread_field(java, thread->object, "threadStatus")) &
	                   BLOCKED_ON_MONITOR)) {
		notification_wait(threads, thread, java_monitor_object(java, monitor));
		return true;
	}
	wait->kind = ON_LOCK;
	wait->retries = wait->times_out || thread->view->is_running;
	wait->times_out = false;
	owner = owner_of(threads, monitor);
	if (owner && owner != thread)
		reading_add_holder(java->reading, wait, HOLDER_RECORDED, owner->view->tid);
	return true;
}
