#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	MOST_ROUNDS = 32,
	/* Made-up pids for `&`, above any real pid, so that `wait $!` can be matched to its job. */
	FIRST_JOB_PID = 5000000,
};

bool shell_holds_job(const struct shell *shell)
{
	return shell->exec->holds != HOLDS_NOTHING && !shell->context.detached && !shell->ready;
}

void shell_gap(struct shell *shell, const char *subject, const char *detail)
{
	const struct place *place = &shell->context.place;
	const char *here = arena_printf(shell->arena, "%s:%d", place->file, place->line);

	if (!shell_holds_job(shell))
		return;
	detail = arena_printf(shell->arena, "%s (%s= of %s%s%s)", detail, shell->exec->key, shell->unit->name,
	                      subject ? ", run from " : "", subject ? here : "");
	gap_add(shell->library->tree->arena, &shell->unit->gaps,
	        (struct gap){GAP_NOT_EXAMINED, subject ?: here, detail,
	                     "make sure that it waits for no unit that is ordered after this one",
	                     .blind = !shell->context.packaged});
}

bool shell_spend(struct shell *shell, size_t steps)
{
	size_t before = shell->steps;

	if (before > SHELL_MOST_STEPS)
		return false;
	shell->steps += steps;
	if (shell->depth > SHELL_DEEPEST_RUN ||
	    (before / 4096 != shell->steps / 4096 && tree_is_overdue(shell->library->tree)))
		shell->steps = SHELL_MOST_STEPS + 1;
	if (shell->steps <= SHELL_MOST_STEPS)
		return true;
	shell->context.detached = false;
	shell->context.packaged &= !shell->may_ask_for_jobs;
	shell_gap(shell, NULL, "the script is too long or too deeply nested to follow past here");
	return false;
}

static enum status run_list(struct shell *shell, const struct shell_node *node)
{
	enum status status = STATUS_TRUE;

	vec_foreach(child, &node->children)
		if (shell->flow == FLOW_NEXT)
			status = shell_run(shell, *child);
	return status;
}

static enum status run_perhaps(struct shell *shell, const struct shell_node *node, enum status if_skipped)
{
	struct branches branches = branches_begin(shell);

	branches_close(shell, &branches, shell_run(shell, node));
	branches_close(shell, &branches, if_skipped);
	return branches_join(shell, &branches);
}

static enum status run_chain(struct shell *shell, const struct shell_node *node)
{
	enum status status = STATUS_TRUE;

	vec_foreach(child, &node->children) {
		enum status skips = (*child)->after_or ? STATUS_TRUE : STATUS_FALSE;

		if (shell->flow == FLOW_NEXT && status != skips)
			status = status == STATUS_UNKNOWN ? run_perhaps(shell, *child, skips)
			                                  : shell_run(shell, *child);
	}
	return status;
}

enum status shell_run_subshell(struct shell *shell, const struct shell_node *node)
{
	size_t mark = shell->variables.trail.count;
	struct shell_process outer = shell->process;
	unsigned possible_flows = shell->possible_flows;
	enum status status;

	memset(&shell->process.jobs, 0, sizeof(shell->process.jobs));
	status = shell_run(shell, node);
	shell->process.jobs = outer.jobs;
	shell->flow = FLOW_NEXT;
	if (shell->possible_flows != possible_flows)
		status = STATUS_UNKNOWN;
	shell->possible_flows = possible_flows;
	variables_undo(&shell->variables, mark);
	return status;
}

static enum status run_pipeline(struct shell *shell, const struct shell_node *node)
{
	struct shell_context outer = shell->context;
	string_vec output = {};

	for (size_t i = 0; i < node->children.count; i++) {
		shell->context.piped = outer.piped || i + 1 < node->children.count;
		shell->context.output = &output;
		shell_run_subshell(shell, node->children.items[i]);
	}
	shell->context = outer;
	shell_print(shell, UNKNOWN_TEXT);
	return STATUS_UNKNOWN;
}

static enum status run_if(struct shell *shell, struct shell_node *const *parts, size_t count)
{
	enum status condition = STATUS_FALSE;
	struct branches branches;

	for (; count > 1 && shell->flow == FLOW_NEXT; parts += 2, count -= 2) {
		condition = shell_run(shell, parts[0]);
		if (condition != STATUS_FALSE)
			break;
	}
	if (shell->flow != FLOW_NEXT || !count)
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

/* Runs one iteration. Returns whether any path through the body lets the loop go round again. */
static bool run_round(struct shell *shell, const struct shell_node *body, bool surely)
{
	const unsigned loop_flows = 1U << FLOW_CONTINUE | 1U << FLOW_BREAK;
	unsigned outer = shell->possible_flows, flows;
	bool again;

	shell->possible_flows = 0;
	if (surely)
		shell_run(shell, body);
	else
		run_perhaps(shell, body, STATUS_TRUE);
	flows = shell->possible_flows | 1U << shell->flow;
	again = shell->flow == FLOW_NEXT || flows & 1U << FLOW_CONTINUE;
	if (flows & loop_flows)
		shell->flow = FLOW_NEXT;
	shell->possible_flows = outer | (flows & ~loop_flows);
	return again && shell_spend(shell, 1);
}

/* A loop that shifts its arguments is followed to its end. Any other is followed twice, which shows the
 * effect of one iteration on the next. */
static enum status run_while(struct shell *shell, const struct shell_node *node)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		const char *arguments = shell_value(shell, "@");
		size_t changes = shell->variables.trail.count;
		enum status condition = shell_run(shell, node->children.items[0]);

		if (node->type == SHELL_UNTIL)
			condition = status_negate(condition);
		if (shell->flow != FLOW_NEXT || condition == STATUS_FALSE ||
		    !run_round(shell, node->children.items[1], condition == STATUS_TRUE))
			break;
		if (changes == shell->variables.trail.count ||
		    ((round || shell->steps > SHELL_MOST_STEPS / 8) &&
		     text_is(arguments, shell_value(shell, "@"))))
			break;
	}
	return STATUS_UNKNOWN;
}

static enum status run_for(struct shell *shell, const struct shell_node *node)
{
	fields_vec ways = shell_expand_fields(shell, node->words.items, node->words.count, false);
	struct branches branches = branches_begin(shell);

	vec_foreach(fields, &ways) {
		string_vec items = shell_glob(shell, *fields);

		vec_foreach(item, &items) {
			variable_set(&shell->variables, node->name, *item);
			if (!run_round(shell, node->children.items[0], text_is_known(*item)))
				break;
		}
		branches_close(shell, &branches, STATUS_UNKNOWN);
	}
	return branches_join(shell, &branches);
}

static enum status item_matches(struct shell *shell, const struct shell_node *item, const char *subject)
{
	enum status best = STATUS_FALSE;

	vec_foreach(word, &item->words) {
		string_vec patterns = shell_expand_text(shell, *word);
		enum status match =
			patterns.count == 1 ? shell_match(patterns.items[0], subject) : STATUS_UNKNOWN;

		if (match == STATUS_TRUE)
			return match;
		if (match == STATUS_UNKNOWN)
			best = match;
	}
	return best;
}

static enum status run_case(struct shell *shell, const struct shell_node *node)
{
	string_vec subjects = shell_expand_text(shell, node->words.items[0]);
	struct branches branches = branches_begin(shell);
	bool falling = false;

	vec_foreach(item, &node->children) {
		bool may_run = falling;
		size_t unmatched = 0;

		vec_foreach(subject, &subjects) {
			enum status match = item_matches(shell, *item, *subject);

			may_run |= match != STATUS_FALSE;
			if (match != STATUS_TRUE || (*item)->falls_through)
				subjects.items[unmatched++] = *subject;
		}
		subjects.count = unmatched;
		falling = may_run && (*item)->falls_through;
		if (may_run)
			branches_close(shell, &branches, run_list(shell, *item));
	}
	if (subjects.count || !branches.count)
		branches_close(shell, &branches, STATUS_TRUE);
	return branches_join(shell, &branches);
}

static enum status define_function(struct shell *shell, const struct shell_node *node)
{
	struct shell_function function = {node->children.items[0], shell->context.place,
	                                  shell->context.line_is_fixed, .packaged = shell->context.packaged};

	table_set_string(shell->arena, &shell->process.functions, node->name,
	                 arena_copy(shell->arena, &function, sizeof(function)));
	return STATUS_TRUE;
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
		return run_while(shell, node);
	case SHELL_FOR:
		return run_for(shell, node);
	case SHELL_CASE:
		return run_case(shell, node);
	case SHELL_FUNCTION:
		return define_function(shell, node);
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

enum status shell_run(struct shell *shell, const struct shell_node *node)
{
	struct shell_context outer = shell->context;
	enum status status;

	if (!shell_spend(shell, 1))
		return STATUS_UNKNOWN;
	if (node->background)
		return run_in_background(shell, node);
	shell->depth++;
	if (!outer.line_is_fixed)
		shell->context.place.line = node->line;
	vec_foreach(word, &node->redirections)
		shell_expand_text(shell, *word);
	if (node->output_redirected) {
		shell->context.output = NULL;
		shell->context.piped = false;
	}
	status = run_by_type(shell, node);
	shell->context = outer;
	shell->depth--;
	return node->negated ? status_negate(status) : status;
}
