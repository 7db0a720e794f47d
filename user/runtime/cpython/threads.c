/* Lists a CPython process's threads, with their names and frames. */
#include "runtime/cpython/threads.h"

enum {
	MOST_INTERPRETERS = 256,
	OLD_MUSL_TID = 0x38 /* where a `pthread_t` has the thread's id before musl 1.2.2 */
};

/* An ident is a `pthread_t`: a pointer to glibc's thread block, or to musl's, which begins with its own
 * address. */
static const struct kernel_thread_view *view_of_ident(struct python *python, uint64_t ident)
{
	const struct thread_block_layout *block = &python->reading->arch->thread_block;
	struct memory *memory = python->memory;
	bool is_of_glibc = true;

	for (size_t i = 0; i < ARRAY_SIZE(block->own_pointers); i++)
		is_of_glibc &= memory_word(memory, ident + block->own_pointers[i].at) ==
		               ident + block->own_pointers[i].to;
	if (is_of_glibc)
		return reading_view(python->reading, memory_int(memory, ident + block->tid));
	if (memory_word(memory, ident) != ident)
		return NULL;
	return reading_view(python->reading, memory_int(memory, ident + block->musl_tid))
	               ?: reading_view(python->reading, memory_int(memory, ident + OLD_MUSL_TID));
}

int python_tid_of_ident(struct python_threads *threads, uint64_t ident)
{
	const struct python_thread *thread = table_get_number(&threads->by_ident, ident);
	const struct kernel_thread_view *view =
		thread ? thread->view : view_of_ident(&threads->python, ident);

	return view ? view->tid : 0;
}

static void add_thread(struct python_threads *threads, uint64_t state, uint64_t gil)
{
	struct python *python = &threads->python;
	const struct python_offsets *at = python->at;
	struct python_thread thread = {state, python_member(python, state, at->states.thread_ident),
	                               .gil = gil};
	uint64_t frame = python_member(python, state, at->states.thread_frame);
	bool complete;

	/* In a forked child, some versions still have the id of the thread that forked. */
	if (at->states.thread_id && !python->reading->forked)
		thread.view = reading_view(python->reading,
		                           (int)python_member(python, state, at->states.thread_id));
	thread.view = thread.view ?: view_of_ident(python, thread.ident);
	if (!memory_spend(python->memory, 512))
		return;
	if (!thread.view)
		return table_set_number(python->scratch, &threads->newcomers, thread.ident, threads);
	if (at->minor == 11 || at->minor == 12)
		frame = python_member(python, frame, at->call_frame);
	thread.frames = python_frames_from(python, frame, &complete);
	/* A thread has a state in each interpreter that it has entered. The newest comes first. */
	if (table_get_number(&threads->by_ident, thread.ident))
		return;
	table_set_number(python->scratch, &threads->by_ident, thread.ident, threads);
	vec_push(python->scratch, &threads->list, thread);
	vec_push(python->reading->arena, &python->reading->result.threads,
	         (struct language_thread){thread.view->tid,
	                                  .stack = python_keep_stack(python, &thread.frames, complete),
	                                  .is_daemon = true});
}

static void list_threads(struct python_threads *threads, const struct python_layout *layout)
{
	struct python *python = &threads->python;
	const struct python_states *at = &layout->at.states;
	uint64_t interpreter = python_member(python, layout->runtime, at->runtime_interpreters);
	size_t listed = 0;

	for (int i = 0; interpreter && i < MOST_INTERPRETERS; i++) {
		uint64_t gil = at->interpreter_gil ? python_member(python, interpreter, at->interpreter_gil)
		               : layout->at.runtime_gil ? layout->runtime + layout->at.runtime_gil
		                                        : 0;

		for (uint64_t state = python_member(python, interpreter, at->interpreter_threads);
		     state && reading_may_list_more(python->reading, &listed);
		     state = python_member(python, state, at->thread_next))
			add_thread(threads, state, gil);
		interpreter = python_member(python, interpreter, at->interpreter_next);
	}
}

/* What the frames that started the thread say about it. */
static void read_origin(struct python *python, struct python_thread *thread)
{
	struct language_thread *result = thread->result;

	if (thread->view->ns_tid == python->reading->ns_pid) {
		result->role = THREAD_MAIN;
		result->name = "MainThread";
	}
	vec_foreach(frame, &thread->frames) {
		if (python_frame_is(frame, "/threading.py", "_bootstrap_inner") &&
		    result->role != THREAD_MAIN) {
			uint64_t self = python_local(python, frame, "self");

			result->name = python_text(python, python_attribute(python, self, "_name"));
			result->is_daemon =
				python_integer(python, python_attribute(python, self, "_daemonic"));
		} else if (python_frame_is(frame, "/futures/thread.py", "_worker")) {
			result->pool = thread->queue = python_local(python, frame, "work_queue");
		} else if (python_frame_is(frame, "/futures/thread.py", "run")) {
			thread->future =
				python_attribute(python, python_local(python, frame, "self"), "future")
					?: thread->future;
		}
	}
}

void python_read_threads(struct reading *reading, const void *opaque)
{
	const struct python_layout *layout = opaque;
	struct python_threads threads = {
		.python = {reading, &reading->memory, &reading->memory.arena, .at = &layout->at}};

	list_threads(&threads, layout);
	for (size_t i = 0; i < threads.list.count; i++) {
		struct python_thread *thread = &threads.list.items[i];

		thread->result = &reading->result.threads.items[i];
		table_set_number(threads.python.scratch, &threads.by_ident, thread->ident, thread);
		table_set_number(threads.python.scratch, &threads.by_state, thread->state, thread);
		read_origin(&threads.python, thread);
	}
	vec_foreach(thread, &threads.list)
		python_find_wait(&threads, thread);
	python_find_holders(&threads);
	reading_find_starved_pool(reading);
	if (!layout->at.gil_size && threads.list.count > 1)
		reading->result.omission =
			"its GIL is not read, so a thread that looks idle may wait for that";
}
