#include "analyze/graph/language.h"

#include "base/text.h"
#include "model/mapping.h"

static void note_gap(struct analysis *analysis, const struct process *process, enum gap_reason reason,
                     const char *detail)
{
	const struct process_language *language = &process->language;
	const char *title = language_title(language->language);

	analysis_consult(analysis, process);
	analysis_gap(analysis,
	             (struct gap){reason,
	                          reason == GAP_LIMIT
	                                  ? arena_printf(analysis->arena, "%s in pid %d", title, process->pid)
	                          : language->version
	                                  ? arena_printf(analysis->arena, "%s %s", title, language->version)
	                                  : title,
	                          detail, language_tool(language->language), process->pid,
	                          .blind = reason == GAP_LIMIT});
}

static bool find_out(struct analysis *analysis, const struct process *process)
{
	const struct language_threads *threads = &process->language_threads;

	if (!analysis_has(analysis, threads->fact, (struct need){NEED_LANGUAGE_THREADS, .pid = process->pid}))
		return false;
	if (threads->omission)
		note_gap(analysis, process, GAP_NOT_EXAMINED, threads->omission);
	if (threads->is_cut_short)
		note_gap(analysis, process, GAP_LIMIT,
		         "it has more threads or frames than are read, so no holder of a lock is known");
	return true;
}

/* A process has thousands of threads, and each asks. */
bool analysis_has_language_threads(struct analysis *analysis, const struct process *process, bool urgent)
{
	const struct process_language *language = &process->language;
	struct process_info *info = analysis_process_info(analysis, process);

	if (info->language_is_asked || !analysis_has_revision(analysis, REVISION_LANGUAGES) ||
	    process->is_kernel_thread || !process_live_thread(process))
		return process->language_threads.fact.state == FACT_KNOWN;
	if (language->is_deferred && !urgent && !analysis->snapshot->explains &&
	    !process->language_threads.fact.state)
		return false;
	info->language_is_asked = true;
	if (!analysis_has(analysis, language->fact, (struct need){NEED_LANGUAGE, .pid = process->pid}) ||
	    !language->language)
		return false;
	if (language->problem)
		note_gap(analysis, process, GAP_NOT_EXAMINED,
		         arena_printf(analysis->arena,
		                      "%s, and a thread that looks idle may wait for one of its locks",
		                      language->problem));
	return !language->problem && find_out(analysis, process);
}

bool language_is_pending(const struct analysis *analysis, const struct process *process)
{
	const struct process_language *language = &process->language;

	return analysis_process_info(analysis, process)->language_is_asked &&
	       (!language->fact.state ||
	        (language->language && !language->problem && !process->language_threads.fact.state));
}

const struct language_thread *language_thread_of(struct analysis *analysis, const struct process *process,
                                                 const struct thread *thread, bool urgent)
{
	return analysis_has_language_threads(analysis, process, urgent)
	               ? process_language_thread(process, thread)
	               : NULL;
}

const struct thread *process_next_thread(const struct process *process, const struct thread *previous)
{
	const struct thread *live;

	if (!previous)
		return process->threads.count ? process->threads.items : NULL;
	if (thread_is_goroutine(previous))
		return previous + 1 < process->goroutines.items + process->goroutines.count ? previous + 1
		                                                                            : NULL;
	if (previous + 1 < process->threads.items + process->threads.count)
		return previous + 1;
	live = process->goroutines.count ? process_live_thread(process) : NULL;
	return live && live->state != THREAD_STOPPED ? process->goroutines.items : NULL;
}

bool thread_is_of_runtime(const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);

	return known && known->role == THREAD_OF_RUNTIME;
}

bool thread_is_go_poller(const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);

	return process->language.language == LANGUAGE_GO && !process->language.problem &&
	       wait_at_first_look(thread)->kind == WAIT_EPOLL && !(known && known->goroutine);
}

const char *thread_name(const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);

	return known && known->name && *known->name ? known->name : thread->name;
}

const char *thread_title(struct arena *arena, const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);

	if (known && known->goroutine)
		return arena_printf(arena, "goroutine %" PRId64 " (%s) of pid %d", known->goroutine,
		                    known->name ?: "?", process->pid);
	return arena_printf(arena, "thread %d (%s)", thread->tid, thread_name(process, thread));
}

const char *language_wait_object(struct arena *arena, const struct language_wait *wait)
{
	return wait->variable ? arena_printf(arena, "%s %s", wait->type, wait->variable) : wait->type;
}

bool thread_needs_native_frames(const struct analysis *analysis, const struct process *process,
                                const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);
	enum wait_kind kind = wait_at_first_look(thread)->kind;

	if (language_is_pending(analysis, process))
		return thread->stack_fact.state;
	return process->language.language != LANGUAGE_JAVA || !known ||
	       !(known->wait.kind ||
	         (known->role == THREAD_OF_RUNTIME && (kind == WAIT_IDLE || kind == WAIT_SLEEP)));
}

struct merge {
	struct arena *arena;
	struct stack stack;
	const struct frame *next, *end; /* of the language's frames */
};

/* Adds those that one call of the interpreter runs, or with `all` the rest. */
static void add_language_frames(struct merge *merge, bool all)
{
	while (merge->next < merge->end)
		if (vec_push(merge->arena, &merge->stack.frames, *merge->next++)->is_entry && !all)
			break;
}

static bool runs_python(const struct frame *frame)
{
	return !frame->tail_call && text_is(frame->function, "_PyEval_EvalFrameDefault");
}

/* The runtime's own frames stay only at the top, where they say how the thread waits. Those of other
 * libraries stay wherever they are, such as an extension that has called back into Python. */
struct stack language_stack(struct analysis *analysis, const struct process *process,
                            const struct thread *thread, const struct stack *native)
{
	const struct language_thread *known = language_thread_of(analysis, process, thread, true);
	const char *runtime = process->language.module;
	struct merge merge = {.arena = analysis->arena};
	size_t calls_left = 0;

	if (!known || !known->stack.frames.count)
		return *native;
	merge.next = known->stack.frames.items;
	merge.end = merge.next + known->stack.frames.count;
	merge.stack.complete = known->stack.complete;
	vec_foreach(frame, &native->frames)
		calls_left += runs_python(frame);
	vec_foreach(frame, &native->frames) {
		bool is_at_top = merge.next == known->stack.frames.items;
		bool is_plumbing = frame->module &&
		                   (text_is(frame->module, runtime) || module_is_c_runtime(frame->module));

		/* Beyond these the language's own frames begin, which have no call frame information. */
		if (process->language.language != LANGUAGE_PYTHON &&
		    (!frame->module || (known->goroutine && text_is(frame->module, runtime))))
			break;
		if (runs_python(frame))
			add_language_frames(&merge, !--calls_left);
		else if (is_at_top || (!is_plumbing && merge.next < merge.end))
			vec_push(merge.arena, &merge.stack.frames, *frame)->is_library = is_plumbing;
	}
	add_language_frames(&merge, true);
	return merge.stack;
}
