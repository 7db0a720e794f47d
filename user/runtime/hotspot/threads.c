/* Lists a JVM's threads, with their names and frames. */
#include "runtime/hotspot/threads.h"

#include "base/text.h"
#include "runtime/hotspot/frames.h"

enum {
	LARGEST_EVENT = 320 /* the struct that has a thread's condition variable */
};

uint64_t java_thread_field(struct java *java, uint64_t thread_object, const char *name)
{
	return java->at->release >= 19 ? java_field(java, java_member(java, thread_object, "holder"), name)
	                               : java_field(java, thread_object, name);
}

/* A virtual thread is known only through its carrier, while it has one. */
void java_add_holder(struct java_threads *threads, struct language_wait *wait, uint64_t thread_object)
{
	struct java *java = &threads->java;
	bool is_virtual = java_is(java, thread_object, "java.lang.BaseVirtualThread");
	uint64_t field = java_field(
		java, is_virtual ? java_member(java, thread_object, "carrierThread") : thread_object,
		"eetop");
	const struct java_thread *holder =
		table_get_number(&threads->by_address, memory_word(java->memory, field));

	if (holder) {
		reading_add_holder(java->reading, wait, HOLDER_RECORDED, holder->view->tid);
	} else if (wait->kind == ON_LOCK && !is_virtual && java_is(java, thread_object, "java.lang.Thread") &&
	           field && !memory_word(java->memory, field)) {
		wait->basis = HOLDER_RECORDED;
		wait->holder_is_gone = true;
		wait->departed = java_text(java, java_member(java, thread_object, "name"));
	}
}

bool java_process_wait(struct java *java, struct language_wait *wait, uint64_t object)
{
	if (!text_in(java_class_name(java, object), "java.lang.ProcessImpl", "java.lang.UNIXProcess"))
		return false;
	wait->kind = ON_PROCESS_END;
	wait->type = NULL;
	wait->number = MAX(java_int_member(java, object, "pid"), 0);
	return true;
}

static void add_thread(struct java_threads *threads, uint64_t address)
{
	struct java *java = &threads->java;
	const struct hotspot_layout *at = java->at;
	struct java_thread thread = {
		address, java_word(java, address, at->thread_object),
		.view = reading_view(
			java->reading,
			java_int(java, java_word(java, address, at->thread_system), at->system_id))};

	if (!thread.view || !memory_spend(java->memory, 512))
		return;
	if (at->release >= 16)
		thread.object = memory_word(java->memory, thread.object);
	vec_push(java->scratch, &threads->list, thread);
	vec_push(java->reading->arena, &java->reading->result.threads,
	         (struct language_thread){
			 thread.view->tid, java_text(java, java_member(java, thread.object, "name")),
			 .stack = java_unwind(java, address + at->thread_anchor),
			 .is_daemon = java->hides_objects ||
	                              memory_byte(java->memory,
	                                          java_thread_field(java, thread.object, "daemon"))});
}

static void list_threads(struct java_threads *threads)
{
	struct java *java = &threads->java;
	const struct hotspot_layout *at = java->at;
	uint64_t list = memory_word(java->memory, at->thread_list);
	size_t listed = 0;

	for (int i = 0;
	     i < java_int(java, list, at->list_length) && reading_may_list_more(java->reading, &listed); i++)
		add_thread(threads,
		           java_word(java, java_word(java, list, at->list_threads), 8 * (uint64_t)i));
	for (uint64_t thread = list ? 0 : memory_word(java->memory, at->first_thread);
	     thread && reading_may_list_more(java->reading, &listed);
	     thread = java_word(java, thread, at->thread_next))
		add_thread(threads, thread);
}

/* The JVM's own Java threads are in its system group, or have the JDK's code alone on their stacks. */
static enum thread_role role_of(struct java *java, const struct java_thread *thread)
{
	const struct language_thread *result = thread->result;
	uint64_t group = java_oop_at(java, java_thread_field(java, thread->object, "group"));
	const struct frame *outermost = result->stack.frames.count
	                                        ? &result->stack.frames.items[result->stack.frames.count - 1]
	                                        : NULL;

	if (text_in(result->name, "main", "DestroyJavaVM") ||
	    (java->hides_objects && outermost && text_ends(outermost->function, ".main")))
		return THREAD_MAIN;
	if (stack_own_frame(&result->stack) || (!outermost && !thread->view->futex))
		return THREAD_OF_PROGRAM;
	return !java_member(java, group, "parent") || text_is(java_class_name(java, thread->object),
	                                                      "jdk.internal.misc.InnocuousThread")
	               ? THREAD_OF_RUNTIME
	               : THREAD_OF_PROGRAM;
}

bool java_points_near(struct java *java, uint64_t start, uint64_t size, uint64_t futex)
{
	for (uint64_t offset = 0; offset < size; offset += 8)
		if (futex - java_word(java, start, offset) < LARGEST_EVENT)
			return true;
	return false;
}

/* A thread sleeps in a struct of its own, which is a part of its `JavaThread` or is pointed to from there. */
static bool sleeps_on_own_event(struct java *java, const struct java_thread *thread)
{
	uint64_t futex = thread->view->futex, size = MIN(java->at->thread_size, LARGEST_THREAD);

	return futex - thread->address < size || java_points_near(java, thread->address, size, futex);
}

static void find_wait(struct java_threads *threads, const struct java_thread *thread)
{
	struct java *java = &threads->java;
	struct language_thread *result = thread->result;
	bool enters = java_word(java, thread->address, java->at->thread_entering);

	result->wait.times_out = thread->view->has_timeout;
	/* A waiter for a monitor wakes now and then, and may have been caught at that. */
	if (enters && thread->view->is_running)
		java_monitor_wait(threads, thread);
	if (!thread->view->futex || (result->role == THREAD_OF_RUNTIME && !enters))
		return;
	if (text_is(result->name, "DestroyJavaVM") && !result->stack.frames.count)
		reading_await_others(java->reading, result);
	else if (java_class_wait(threads, thread) || !sleeps_on_own_event(java, thread) ||
	         java_monitor_wait(threads, thread))
		return;
	else if (reading_is_in(thread->result, "java.lang.Thread.sleep"))
		result->wait.kind = ON_TIMER;
	else
		java_park_wait(threads, thread);
}

/* The collector's and the compiler's threads. One that native code has started is left to its system call. */
static void add_other_threads(struct java_threads *threads)
{
	struct reading *reading = threads->java.reading;
	struct table known = {};

	vec_foreach(thread, &threads->list)
		table_set_number(threads->java.scratch, &known, thread->view->tid, thread);
	for (const struct kernel_thread_view *view = reading->views;
	     view < reading->views + reading->view_count; view++)
		if (threads->list.count && !table_get_number(&known, view->tid) &&
		    (view->futex || view->wait == WAIT_SLEEP))
			vec_push(reading->arena, &reading->result.threads,
			         (struct language_thread){view->tid, .role = THREAD_OF_RUNTIME});
}

void java_read_threads(struct reading *reading, const void *layout)
{
	struct java_threads threads = {.java = java_begin(reading, layout)};
	struct java *java = &threads.java;
	bool awaits_task = false;

	list_threads(&threads);
	for (size_t i = 0; i < threads.list.count; i++) {
		struct java_thread *thread = &threads.list.items[i];

		thread->result = &reading->result.threads.items[i];
		thread->result->role = role_of(java, thread);
		table_set_number(java->scratch, &threads.by_address, thread->address, thread);
		if (text_is(java_class_name(java, thread->object), "jdk.internal.misc.CarrierThread"))
			reading->result.omission =
				"virtual threads are read only while they are on a carrier thread";
	}
	vec_foreach(thread, &threads.list) {
		find_wait(&threads, thread);
		awaits_task |= thread->result->wait.kind == ON_FUTURE && !thread->result->wait.basis;
	}
	vec_foreach(thread, &threads.list)
		if (awaits_task)
			java_find_pool(java, thread);
	reading_find_starved_pool(reading);
	add_other_threads(&threads);
	if (java->hides_objects)
		reading->result.omission = "under ZGC only frames and monitors are read, and not class "
					   "initialisation or the locks of java.util.concurrent";
}
