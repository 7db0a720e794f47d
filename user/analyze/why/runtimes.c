#include "analyze/why/runtimes.h"

#include "base/text.h"
#include "model/mapping.h"

static const struct marks {
	const char *module;   /* how the name of its program or library begins */
	const char *function; /* how the names of its functions begin */
} marks[LANGUAGES] = {
	[LANGUAGE_PYTHON] = {"libpython", "_PyEval_"},
	[LANGUAGE_JAVA] = {"libjvm.", "JLI_"},
	[LANGUAGE_GO] = {NULL, "runtime."},
	[LANGUAGE_NODE] = {"libnode.", "node::"},
	[LANGUAGE_RUBY] = {"libruby", "rb_vm_"},
};

static enum language language_of(const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		for (enum language language = 0; language < LANGUAGES; language++)
			if ((marks[language].module &&
			     text_after(path_name(frame->module), marks[language].module)) ||
			    (marks[language].function &&
			     text_after(frame->function, marks[language].function)))
				return language;
	return LANGUAGE_NATIVE;
}

bool runtime_ticks_by_itself(struct analysis *analysis, const struct process *process,
                             const struct thread *thread)
{
	enum language language =
		analysis_has_stack(analysis, process, thread) ? language_of(&thread->stack) : LANGUAGE_NATIVE;

	/* A stripped Go program has no names, but makes its system calls without libc. */
	return language ? language != LANGUAGE_PYTHON
	                : thread->stack.frames.count &&
	                          !module_is_c_runtime(thread->stack.frames.items->module);
}

bool runtime_is_unread(const struct process *process, const struct thread *thread)
{
	return !process->language_threads.threads.count && language_of(&thread->stack);
}

void runtime_note_unread(struct analysis *analysis, const struct process *process,
                         const struct thread *thread)
{
	enum language language = process->language.language ? LANGUAGE_NATIVE : language_of(&thread->stack);

	if (language)
		analysis_gap(analysis, (struct gap){GAP_NOT_EXAMINED, language_title(language),
		                                    "its own locks and frames are not read, so a thread that "
		                                    "looks idle may wait for one of its locks",
		                                    .remedy = language_tool(language)});
}
