#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "systemd/unit_name.h"

void shell_print(struct shell *shell, const char *text)
{
	if (shell->context.output)
		vec_push(shell->arena, shell->context.output, text);
}

/* Each alternative is the whole of "NAME=value" or "NAME+=value". */
static void assign(struct shell *shell, const string_vec *alternatives, bool exported)
{
	size_t length = shell_name_length(alternatives->items[0]);
	const char *name = arena_strndup(shell->arena, alternatives->items[0], length);
	string_vec values = {};

	vec_foreach(text, alternatives) {
		const char *rest = text_after(*text, name) ?: "", *added = text_after(rest, "+=");
		string_vec olds = variable_values(&shell->variables, variable_find(&shell->variables, name));

		if (!added || !olds.count)
			values_add(shell->arena, &values, added ?: text_after(rest, "=") ?: UNKNOWN_TEXT);
		else
			vec_foreach(old, &olds)
				if (shell_spend(shell, strlen(*old) / 16))
					values_add(shell->arena, &values,
					           arena_printf(shell->arena, "%s%s", *old, added));
	}
	variable_set_values(&shell->variables, name, values);
	if (exported)
		variable_export(&shell->variables, name);
}

void shell_assign(struct shell *shell, const char *assignment, bool exported)
{
	assign(shell, &(string_vec){&assignment, 1, 1}, exported);
}

static enum status call_function(struct shell *shell, struct shell_function *function, struct command command)
{
	saved_variable_vec locals = {}, *outer_locals = shell->locals;
	struct variable *arguments = variable_find(&shell->variables, "@");
	struct shell_context outer = shell->context;
	unsigned possible_flows = shell->possible_flows;
	enum status status;

	/* A function may call itself with another verb, so follow one level of recursion, but no more. */
	if (function->running > 1)
		return STATUS_UNKNOWN;
	vec_push(shell->arena, &locals, (struct variable_change){arguments, arguments->now});
	shell_set_arguments(shell, command_skip(command, 1));
	shell->locals = &locals;
	shell->context.place = function->place;
	shell->context.line_is_fixed = function->line_is_fixed;
	shell->context.packaged = function->packaged;
	shell->possible_flows = 0;
	function->running++;
	status = shell_run(shell, function->body);
	function->running--;
	if (shell->possible_flows & 1U << FLOW_RETURN) {
		status = STATUS_UNKNOWN;
		shell->flow = FLOW_NEXT;
	}
	if (shell->flow != FLOW_EXIT)
		shell->flow = FLOW_NEXT;
	while (locals.count--)
		variable_change(&shell->variables, locals.items[locals.count].variable,
		                locals.items[locals.count].before);
	shell->possible_flows = possible_flows | (shell->possible_flows & 1U << FLOW_EXIT);
	shell->locals = outer_locals;
	shell->context = outer;
	return status;
}

static enum status dispatch(struct shell *shell, struct command command)
{
	struct shell_function *function =
		table_get_string(&shell->process.functions, command_word(command, 0));
	enum status status = STATUS_UNKNOWN;

	if (function)
		return call_function(shell, function, command);
	if (command.count && !shell_run_builtin(shell, command, &status))
		shell_run_program(shell, command);
	return status;
}

static enum status run_words(struct shell *shell, const struct shell_node *node, const fields_vec *ways)
{
	string_vec inputs = node->input ? shell_expand_text(shell, node->input) : (string_vec){};
	struct command command = {.input = inputs.count ? inputs.items[0] : NULL,
	                          .input_line = node->input ? node->input->line : 0};
	struct branches branches = branches_begin(shell);

	vec_foreach(fields, ways) {
		enum status status;

		command.words = fields->items;
		command.count = fields->count;
		status = dispatch(shell, command);
		if (ways->count == 1)
			return status;
		branches_close(shell, &branches, status);
	}
	return branches_join(shell, &branches);
}

/* Whether the command only prints a message that nothing captures. Its words then need only one expansion and
 * not every possible one, which saves most of the work. */
static bool only_prints(const struct shell *shell, const struct shell_node *node)
{
	const struct shell_word *first = node->words.items[0];
	const char *name = first->parts.count == 1 ? first->parts.items[0].text : NULL;

	return text_in(name, "echo", "printf", "logger") && first->parts.items[0].type == PART_TEXT &&
	       !shell->context.output && !table_get_string(&shell->process.functions, name);
}

enum status shell_run_simple(struct shell *shell, const struct shell_node *node)
{
	saved_variable_vec saved = {};
	size_t assignments = 0;
	enum status status;
	fields_vec ways;

	if (!node->words.count)
		return STATUS_UNKNOWN;
	while (assignments < node->words.count && shell_word_assigns(node->words.items[assignments]))
		assignments++;
	ways = shell_expand_fields(shell, node->words.items + assignments, node->words.count - assignments,
	                           only_prints(shell, node));
	for (size_t i = 0; i < assignments; i++) {
		string_vec alternatives = shell_expand_text(shell, node->words.items[i]);
		const char *text = node->words.items[i]->parts.items[0].text;
		const char *name = arena_strndup(shell->arena, text, shell_name_length(text));
		struct variable *variable = variable_find(&shell->variables, name);

		vec_push(shell->arena, &saved, (struct variable_change){variable, variable->now});
		if (!text_after(alternatives.items[0], name))
			alternatives.items[0] = name;
		assign(shell, &alternatives, assignments < node->words.count);
	}
	if (assignments == node->words.count)
		return STATUS_UNKNOWN;
	status = run_words(shell, node, &ways);
	vec_foreach(change, &saved)
		variable_change(&shell->variables, change->variable, change->before);
	return status;
}
