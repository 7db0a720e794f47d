#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	/* Made-up pids for `&`, above any real pid, so that `wait $!` can be matched to its job. */
	FIRST_JOB_PID = 5000000,
};

bool shell_holds_job(const struct shell *shell)
{
	return shell->exec->holds != HOLDS_NOTHING && !shell->context.detached && !shell->ready;
}

bool shell_awaits_ready(const struct shell *shell)
{
	return shell->unit->notifies && text_is(shell->exec->key, "ExecStart");
}

/* A gap's fingerprint does not depend on where the tree is. It changes with the Exec line and with the text
 * of every script entered so far, so that an accepted gap is reported again after an edit. */
static uint64_t fingerprint_of(struct shell *shell, const struct gap *gap)
{
	const char *text = arena_printf(shell->arena, "%s %s=%s %" PRIx64 " %d %s", shell->unit->name,
	                                shell->exec->key, shell->exec->value, shell->scripts_digest,
	                                shell->context.in_script ? shell->context.place.line : 0,
	                                path_name(gap->subject ?: ""));

	return hash_bytes(text, strlen(text));
}

void shell_add_gap(struct shell *shell, struct gap gap)
{
	const struct place *place = &shell->context.place;
	const char *here = arena_printf(shell->arena, "%s:%d", place->file, place->line);

	if (!shell_holds_job(shell) || shell->steps > shell->most_steps)
		return;
	gap.blind &= !shell->context.packaged;
	gap.fingerprint = gap.blind ? fingerprint_of(shell, &gap) : 0;
	gap.detail =
		arena_printf(shell->arena, "%s (%s= of %s%s%s)", gap.detail, shell->exec->key,
	                     shell->unit->name, gap.subject ? ", run from " : "", gap.subject ? here : "");
	gap.subject = gap.subject ?: here;
	gap_add(shell->library->tree->arena, &shell->unit->gaps, gap);
}

void shell_gap(struct shell *shell, const char *subject, const char *detail)
{
	shell_add_gap(shell,
	              (struct gap){GAP_NOT_EXAMINED, subject, detail,
	                           "make sure that it waits for no unit that is ordered after this one",
	                           .blind = true});
}

bool shell_spend(struct shell *shell, size_t steps)
{
	size_t before = shell->steps, after = before + steps;

	if (before > shell->most_steps)
		return false;
	if (after <= shell->most_steps && shell->depth <= SHELL_DEEPEST_RUN &&
	    (before / 4096 == after / 4096 || !tree_is_overdue(shell->library->tree))) {
		shell->steps = after;
		return true;
	}
	shell->context.detached = false;
	shell->context.packaged &= !shell->may_ask_for_jobs;
	if (shell->most_steps == SHELL_COARSE_STEPS)
		shell_gap(shell, NULL, "the script is too long or too deeply nested to follow past here");
	shell->steps = shell->most_steps + 1;
	return false;
}

static enum status run_list(struct shell *shell, const struct shell_node *node)
{
	enum status status = STATUS_TRUE;

	vec_foreach(child, &node->children)
		if (!shell->jumped)
			status = shell_run(shell, *child);
	return status;
}

static enum status run_chain(struct shell *shell, const struct shell_node *node)
{
	enum status status = STATUS_TRUE;

	vec_foreach(child, &node->children) {
		enum status skips = (*child)->after_or ? STATUS_TRUE : STATUS_FALSE;

		if (!shell->jumped && status != skips)
			status = status == STATUS_UNKNOWN ? shell_run_perhaps(shell, *child, skips)
			                                  : shell_run(shell, *child);
	}
	return status;
}

void shell_leave_process(struct shell *shell, const struct shell *outer)
{
	/* A path that reaches the end of the script runs the traps too, ready or not. */
	shell->ready |= shell->jumped && shell->process.exited_ready;
	shell_run_traps(shell);
	shell->ready |= shell->process.exited_ready;
	variables_undo(&shell->variables, outer->variables.trail.count);
	shell->variables.process = outer->variables.process;
	shell->variables.export_all = outer->variables.export_all;
	shell->variables.doubted_until = outer->variables.doubted_until;
	shell->variables.history = outer->variables.history;
	shell->process = outer->process;
	shell->locals = outer->locals;
	shell->jumped = outer->jumped;
}

enum status shell_run_subshell(struct shell *shell, const struct shell_node *node)
{
	struct shell outer = *shell;
	struct branches whole = branches_begin(shell);
	enum status status;

	shell->process = (struct shell_process){.options = outer.process.options};
	shell->variables.history = NULL;
	status = shell_run(shell, node);
	if (shell->process.may_have_exited) {
		status = STATUS_UNKNOWN;
		branches_blur_output(shell, &whole);
	}
	shell_leave_process(shell, &outer);
	return status;
}

static bool is_assignments(const string_vec *output)
{
	return output->count == 1 && text_is(output->items[0], UNKNOWN_ASSIGNMENTS);
}

static enum status run_pipeline(struct shell *shell, const struct shell_node *node)
{
	struct shell_context outer = shell->context;
	string_vec output = {};

	for (size_t i = 0; i < node->children.count; i++) {
		bool last = i + 1 == node->children.count;

		shell->context.piped = outer.piped || !last;
		shell->context.reads_assignments = i ? is_assignments(&output) : outer.reads_assignments;
		output.count = 0;
		shell->context.output = &output;
		if (last && shell->process.options.keeps_last_of_pipe)
			shell_run_perhaps(shell, node->children.items[i], STATUS_UNKNOWN);
		else
			shell_run_subshell(shell, node->children.items[i]);
	}
	shell->context = outer;
	shell_print(shell, is_assignments(&output) ? UNKNOWN_ASSIGNMENTS : UNKNOWN_TEXT);
	return STATUS_UNKNOWN;
}

static enum status run_if(struct shell *shell, struct shell_node *const *parts, size_t count)
{
	enum status condition = STATUS_FALSE;
	struct branches branches;

	for (; count > 1 && !shell->jumped; parts += 2, count -= 2) {
		condition = shell_run(shell, parts[0]);
		if (condition != STATUS_FALSE)
			break;
	}
	if (shell->jumped || !count)
		return STATUS_TRUE;
	if (condition != STATUS_UNKNOWN)
		return shell_run(shell, parts[count > 1]);
	branches = branches_begin(shell);
	branches_close(shell, &branches, shell_run(shell, parts[1]));
	shell->depth++;
	branches_close(shell, &branches,
	               shell_spend(shell, 1) ? run_if(shell, parts + 2, count - 2) : STATUS_UNKNOWN);
	shell->depth--;
	return branches_join(shell, &branches);
}

static enum status item_matches(struct shell *shell, const struct shell_node *item, const char *subject)
{
	enum status best = STATUS_FALSE;

	vec_foreach(word, &item->words) {
		string_vec patterns = shell_expand_pattern(shell, *word);
		enum status match =
			patterns.count == 1 ? shell_match(patterns.items[0], subject) : STATUS_UNKNOWN;

		if (match == STATUS_TRUE)
			return match;
		if (match == STATUS_UNKNOWN)
			best = match;
	}
	return best;
}

/* An item that ends in ;& or ;;& can go on to those after it. */
static enum status run_case_item(struct shell *shell, struct shell_node *const *item,
                                 struct shell_node *const *end)
{
	enum status status = run_list(shell, *item);

	if (!(*item)->falls_through)
		return status;
	while (++item < end && !shell->jumped && shell_spend(shell, 1))
		shell_run_perhaps(shell, *item, STATUS_UNKNOWN);
	return STATUS_UNKNOWN;
}

static enum status run_case(struct shell *shell, const struct shell_node *node)
{
	size_t doubts = shell->doubtful.count;
	string_vec subjects = shell_expand_text(shell, node->words.items[0]);
	struct branches branches = branches_begin(shell);

	if (shell->doubtful.count > doubts || shell->process.options.ignores_case)
		values_add(shell->arena, &subjects, UNKNOWN_TEXT);
	vec_foreach(item, &node->children) {
		bool may_run = false;
		size_t unmatched = 0;

		vec_foreach(subject, &subjects) {
			enum status match = item_matches(shell, *item, *subject);

			may_run |= match != STATUS_FALSE;
			if (match != STATUS_TRUE)
				subjects.items[unmatched++] = *subject;
		}
		subjects.count = unmatched;
		if (may_run)
			branches_close(
				shell, &branches,
				run_case_item(shell, item, node->children.items + node->children.count));
	}
	if (subjects.count || !branches.count)
		branches_close(shell, &branches, STATUS_TRUE);
	return branches_join(shell, &branches);
}

static enum status run_by_type(struct shell *shell, const struct shell_node *node)
{
	switch (node->type) {
	case SHELL_SIMPLE:
		return shell_run_simple(shell, node);
	case SHELL_LIST:
		return run_list(shell, node);
	case SHELL_CHAIN:
		return run_chain(shell, node);
	case SHELL_PIPELINE:
		return run_pipeline(shell, node);
	case SHELL_SUBSHELL:
		return shell_run_subshell(shell, node->children.items[0]);
	case SHELL_IF:
		return run_if(shell, node->children.items, node->children.count);
	case SHELL_WHILE:
	case SHELL_UNTIL:
		return shell_run_while(shell, node);
	case SHELL_FOR:
		return shell_run_for(shell, node);
	case SHELL_CASE:
		return run_case(shell, node);
	case SHELL_FUNCTION:
		shell_define_function(shell, node);
		return STATUS_TRUE;
	}
	return STATUS_UNKNOWN;
}

/* Nothing waits for a background command until a `wait`, unless the command keeps open a pipe
 * that is being read. */
static enum status run_in_background(struct shell *shell, const struct shell_node *node)
{
	struct shell_node command = *node;
	struct call_range calls = {.first = shell->unit->calls.count};

	command.background = false;
	shell_run_subshell(shell, &command);
	calls.end = shell->unit->calls.count;
	calls.waited_for = shell->context.piped && !node->output_redirected;
	for (size_t i = calls.first; i < calls.end; i++)
		shell->unit->calls.items[i].background += !calls.waited_for;
	calls.pid = arena_printf(shell->arena, "%zu", FIRST_JOB_PID + shell->process.jobs.count);
	variable_set(&shell->variables, "!", calls.pid);
	vec_push(shell->arena, &shell->process.jobs, calls);
	return STATUS_TRUE;
}

/* Returns the path of the file that the output replaces, or NULL. */
static const char *expand_redirections(struct shell *shell, const struct shell_node *node)
{
	const char *new_file = NULL;

	vec_foreach(word, &node->redirections) {
		string_vec paths = shell_expand_text(shell, *word);

		if (*word == node->new_file && paths.count == 1 && !text_is(paths.items[0], UNKNOWN_TEXT))
			new_file = paths.items[0];
		vec_foreach(path, &paths)
			if (node->output_redirected && table_get_string(&shell->assignment_files, *path))
				table_set_string(shell->arena, &shell->assignment_files, *path, NULL);
	}
	return new_file;
}

enum status shell_run(struct shell *shell, const struct shell_node *node)
{
	struct shell_context outer = shell->context;
	string_vec output = {};
	const char *new_file;
	enum status status;

	if (!shell_spend(shell, 1))
		return STATUS_UNKNOWN;
	if (node->background)
		return run_in_background(shell, node);
	shell->depth++;
	if (!outer.line_is_fixed)
		shell->context.place.line = node->line;
	new_file = expand_redirections(shell, node);
	shell->context.reads_assignments &= !node->input && !node->input_redirected;
	if (node->output_redirected) {
		shell->context.output = &output;
		shell->context.piped = false;
	}
	status = run_by_type(shell, node);
	if (status != STATUS_TRUE)
		shell_trigger_traps(shell);
	if (new_file && is_assignments(&output))
		table_set_string(shell->arena, &shell->assignment_files, new_file, shell);
	shell->context = outer;
	shell->depth--;
	return node->negated ? status_negate(status) : status;
}
