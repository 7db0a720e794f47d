/* A thread that needs a class waits while another initialises it. The class records that other thread, but no
 * described field says which class a waiter wants. So it is sought where the waiter must have it, and
 * confirmed by what the waiter sleeps on. */
#include "base/text.h"
#include "runtime/hotspot/threads.h"

enum {
	NATIVE_FRAMES = 8192, /* bytes of stack that the JVM uses to initialise a class */
	MIRROR_FIELDS = 200,
	LARGEST_KLASS = 512
};

typedef bool (*confirmation)(struct java *java, const struct java_thread *waiter, uint64_t klass);

static uint64_t awaited_object(struct java *java, const struct java_thread *waiter)
{
	return java_monitor_object(java, java_word(java, waiter->address, java->at->thread_waiting));
}

/* In most releases the lock is an array that the class's mirror keeps. */
static bool waits_on_mirror(struct java *java, const struct java_thread *waiter, uint64_t klass)
{
	uint64_t mirror = java_mirror_of(java, klass), lock = awaited_object(java, waiter);

	for (uint64_t offset = 0; offset < MIRROR_FIELDS; offset += java->compresses_oops ? 4 : 8)
		if (java_oop_at(java, mirror + offset) == lock)
			return true;
	return false;
}

/* Around 21 it is one of the JVM's own, which the klass points to. */
static bool waits_on_klass(struct java *java, const struct java_thread *waiter, uint64_t klass)
{
	return java_points_near(java, klass, LARGEST_KLASS, waiter->view->futex);
}

/* Recent updates note the class in the thread, for as long as it waits. */
static bool needs_no_confirmation(unused struct java *java, unused const struct java_thread *waiter,
                                  unused uint64_t klass)
{
	return true;
}

static bool find_class(struct java_threads *threads, const struct java_thread *waiter, uint64_t start,
                       uint64_t size, confirmation is_confirmed)
{
	struct java *java = &threads->java;
	const uint64_t *words = memory_copy(java->memory, start, size);
	struct language_wait *wait = &waiter->result->wait;

	for (const uint64_t *klass = words; words && klass < words + size / sizeof(*words); klass++) {
		const struct java_thread *other =
			*klass % 8 ? NULL
				   : table_get_number(&threads->by_address,
		                                      java_word(java, *klass, java->at->klass_init_thread));

		if (!other || other == waiter ||
		    memory_byte(java->memory, *klass + java->at->klass_init_state) !=
		            java->at->being_initialised ||
		    !is_confirmed(java, waiter, *klass))
			continue;
		*wait = (struct language_wait){ON_LOCK, "the initialisation of class",
		                               java_klass_name(java, *klass), .address = *klass};
		reading_add_holder(java->reading, wait, HOLDER_RECORDED, other->view->tid);
		return true;
	}
	return false;
}

bool java_class_wait(struct java_threads *threads, const struct java_thread *thread)
{
	struct java *java = &threads->java;
	const struct hotspot_layout *at = java->at;
	uint64_t sp = java_word(java, thread->address + at->thread_anchor, at->anchor_sp);

	if (!sp || thread->view->has_timeout || java_word(java, thread->address, at->thread_entering) ||
	    reading_is_in(thread->result, "java.lang.Object.wait") ||
	    reading_is_in(thread->result, "Unsafe.park"))
		return false;
	if (text_is(java_class_name(java, awaited_object(java, thread)), "[I"))
		return find_class(threads, thread, sp - NATIVE_FRAMES, NATIVE_FRAMES, waits_on_mirror);
	return at->release >= 17 &&
	       (find_class(threads, thread, thread->address, MIN(at->thread_size, LARGEST_THREAD),
	                   needs_no_confirmation) ||
	        find_class(threads, thread, sp - NATIVE_FRAMES, NATIVE_FRAMES, waits_on_klass));
}
