#include "analyze/why/runtimes.h"

#include "base/text.h"
#include "model/mapping.h"

static const struct language {
	const char *name;
	const char *module;   /* how the name of its program or library begins */
	const char *function; /* how the names of its functions begin */
	const char *tool;
	bool ticks;
} languages[] = {
	{"Python", "libpython", "_PyEval_", "`py-spy dump --pid PID` prints its frames", false},
	{"Java", "libjvm.", "JLI_", "`jstack PID` prints its frames and locks", true},
	{"Go", NULL, "runtime.", "`dlv attach PID` lists its goroutines", true},
	{"Node", "libnode.", "node::", "`node inspect -p PID` shows where it is", true},
	{"Ruby", "libruby", "rb_vm_", "`rbspy snapshot --pid PID` prints its frames", true},
};

static const struct language *language_of(const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		for (const struct language *language = languages;
		     language < languages + ARRAY_SIZE(languages); language++)
			if ((language->module && text_after(path_name(frame->module), language->module)) ||
			    text_after(frame->function, language->function))
				return language;
	return NULL;
}

bool runtime_ticks_by_itself(struct analysis *analysis, const struct process *process,
                             const struct thread *thread)
{
	const struct language *language =
		analysis_has_stack(analysis, process, thread) ? language_of(&thread->stack) : NULL;

	/* A stripped Go program has no names, but makes its system calls without libc. */
	return language ? language->ticks
	                : thread->stack.frames.count &&
	                          !module_is_c_runtime(thread->stack.frames.items->module);
}

bool runtime_is_unread(const struct stack *stack)
{
	return language_of(stack);
}

void runtime_note_unread(struct analysis *analysis, const struct thread *thread)
{
	const struct language *language = language_of(&thread->stack);

	if (language)
		analysis_gap(analysis, (struct gap){GAP_NOT_EXAMINED, language->name,
		                                    "its own locks and frames are not read, so a thread that "
		                                    "looks idle may wait for one of its locks",
		                                    .remedy = language->tool});
}
