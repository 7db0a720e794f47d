#include "analyze/explain/site.h"

#include "analyze/graph/describe.h"
#include "analyze/graph/language.h"
#include "base/text.h"
#include "model/mapping.h"
#include "model/shell_name.h"

enum {
	MOST_NATIVE_FRAMES = 8
};

static bool runs_scripts(const struct process *process)
{
	const char *program = process_program(process);

	return (process->language.language && process->language.language != LANGUAGE_GO) ||
	       executable_is_shell(program) || text_after(program, "perl") || text_after(program, "php") ||
	       text_after(program, "lua");
}

/* The first argument that is no option: a script, a module, a class or an archive. A script that is given
 * on the command line is all the rest. Its folder is left out, as that differs between hosts and releases. */
static const char *script_of(struct arena *arena, const char *command)
{
	char *rest = arena_strdup(arena, command), *word;

	strsep(&rest, " ");
	while ((word = strsep(&rest, " "))) {
		if (text_in(word, "-c", "-e", "-ec", "-lc"))
			return rest ?: "";
		if (text_in(word, "-cp", "-classpath", "--class-path", "-p", "--module-path", "--add-opens",
		            "--add-exports", "--add-modules", "-X", "-W", "-o"))
			strsep(&rest, " ");
		else if (*word && *word != '-')
			return path_name(word);
	}
	return "";
}

/* Lines count only in the program's own code, so that an update of the runtime changes nothing. */
static void add_language_frames(struct arena *arena, const struct stack *stack, string_vec *parts)
{
	vec_foreach(frame, &stack->frames)
		if (frame->function && !frame->is_library)
			vec_push(arena, parts,
			         arena_printf(arena, "%s %s:%d", frame->function,
			                      path_name(frame->file ?: ""), frame->line));
}

static void add_native_frames(struct arena *arena, const struct stack *stack, string_vec *parts)
{
	size_t added = 0;

	vec_foreach(frame, &stack->frames)
		if (frame->function && !frame->tail_call && !module_is_c_runtime(frame->module ?: "") &&
		    added++ < MOST_NATIVE_FRAMES)
			vec_push(arena, parts, frame->function);
}

const char *site_of(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	struct arena *arena = analysis->arena;
	bool is_read = analysis_has_language_threads(analysis, process, true);
	const struct language_thread *known = thread ? process_language_thread(process, thread) : NULL;
	string_vec parts = {};

	vec_push(arena, &parts, process_program(process));
	if (runs_scripts(process) && process->identity.command)
		vec_push(arena, &parts, script_of(arena, process->identity.command));
	if (known)
		add_language_frames(arena, &known->stack, &parts);
	/* Its stack may have been read for another reason, and a digest must not depend on that. */
	else if (thread && !is_read && !thread_is_shown_as_process(process, thread))
		add_native_frames(arena, &thread->stack, &parts);
	return text_join(arena, &parts, "<");
}

/* Java waits for a child in a thread of its own, which has none of the program's frames. */
static const struct thread *on_behalf_of(const struct node *node)
{
	vec_foreach(known, &node->process->language_threads.threads)
		if (node->thread->wait.kind == WAIT_CHILD && known->wait.kind == ON_PROCESS_END &&
		    known->wait.number == node->thread->wait.child)
			return process_find_thread(node->process, known->tid);
	return node->thread;
}

/* Of a dead end's waiters only the first counts: who else comes to wait is a matter of chance. */
const char *site_of_nodes(struct analysis *analysis, const node_vec *core)
{
	const struct node *lead = core->items[0];
	string_vec parts = {};

	if (lead->rule.dead_end)
		return lead->process ? site_of(analysis, lead->process, lead->waiter) : "";
	vec_foreach(node, core)
		if ((*node)->type == NODE_THREAD)
			vec_push(analysis->arena, &parts,
			         site_of(analysis, (*node)->process, on_behalf_of(*node)));
	vec_sort_unique(&parts, compare_strings);
	return text_join(analysis->arena, &parts, ";");
}
