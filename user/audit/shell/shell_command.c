#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "systemd/unit_name.h"

void shell_print(struct shell *shell, const char *text)
{
	if (shell->context.output)
		vec_push(shell->arena, shell->context.output, text);
}

void shell_print_line(struct shell *shell, const char *text)
{
	shell_print(shell, text);
	shell_print(shell, "\n");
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

		/* The items of NAME=([5]=x) are not where they stand. */
		if (text_after(rest, "=[") && strstr(rest, "]="))
			values_add(shell->arena, &values, UNKNOWN_TEXT);
		else if (!added || !olds.count)
			values_add(shell->arena, &values, added ?: text_after(rest, "=") ?: UNKNOWN_TEXT);
		else
			vec_foreach(old, &olds)
				if (shell_spend(shell, strlen(*old) / 16))
					values_add(
						shell->arena, &values,
						arena_printf(shell->arena, "%s%s", value_text(*old), added));
	}
	if (alternatives->items[0][length] == UNKNOWN_TEXT[0])
		variables_doubt(&shell->variables);
	variable_set_values(&shell->variables, name, values);
	if (exported)
		variable_export(&shell->variables, name, true);
}

void shell_assign(struct shell *shell, const char *assignment, bool exported)
{
	assign(shell, &(string_vec){&assignment, 1, 1}, exported);
}

enum status shell_run_plain(struct shell *shell, struct command command)
{
	bool doubtful = shell->context.doubtful.count;
	enum status status = STATUS_UNKNOWN;

	if (command.count && !shell_run_builtin(shell, command, &status))
		shell_run_program(shell, command);
	return doubtful ? STATUS_UNKNOWN : status;
}

static bool is_plain_text(const struct shell_word *word)
{
	return word->parts.count == 1 && word->parts.items[0].type == PART_TEXT &&
	       !word->parts.items[0].quoted;
}

static enum status run_words(struct shell *shell, const struct shell_node *node, const fields_vec *ways,
                             bool may_be_alias)
{
	string_vec inputs = node->input ? shell_expand_text(shell, node->input) : (string_vec){};
	struct command command = {.input = inputs.count ? inputs.items[0] : NULL,
	                          .input_line = node->input ? node->input->line : 0};
	struct branches branches = branches_begin(shell);

	vec_foreach(fields, ways) {
		enum status status;

		command.words = fields->items;
		command.count = fields->count;
		status = (may_be_alias ? shell_run_aliased : shell_run_named)(shell, command);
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
	const char *name =
		is_plain_text(node->words.items[0]) ? node->words.items[0]->parts.items[0].text : NULL;
	const struct shell_word *second = node->words.count > 1 ? node->words.items[1] : NULL;

	if (second && second->parts.count && text_after(second->parts.items[0].text, "-v"))
		return false;
	return text_in(name, "echo", "printf", "logger") &&
	       (!shell->context.output || !shell->context.piped) &&
	       !table_get_string(&shell->functions, name) && !table_get_string(&shell->aliases, name);
}

static bool uses_arguments(const struct shell_word *word)
{
	vec_foreach(part, &word->parts)
		if (part->type == PART_PARAMETER && !shell_name_length(part->text))
			return true;
	return false;
}

static void run_assignment(struct shell *shell, const struct shell_word *word, saved_variable_vec *saved,
                           bool exported)
{
	size_t doubts = shell->doubtful.count;
	string_vec alternatives = shell_expand_text(shell, word);
	const char *text = word->parts.items[0].text;
	const char *name = arena_strndup(shell->arena, text, shell_name_length(text));
	struct variable *variable = variable_find(&shell->variables, name);

	vec_push(shell->arena, saved, (struct variable_change){variable, variable->now});
	if (!text_after(alternatives.items[0], name))
		alternatives.items[0] = name;
	assign(shell, &alternatives, exported);
	if (!uses_arguments(word))
		variable_make_default(&shell->variables, name, shell->doubtful.count > doubts);
}

enum status shell_run_simple(struct shell *shell, const struct shell_node *node)
{
	string_vec outer_doubtful = shell->doubtful;
	saved_variable_vec saved = {};
	size_t assignments = 0;
	enum status status;
	fields_vec ways;

	if (!node->words.count)
		return STATUS_UNKNOWN;
	while (assignments < node->words.count && shell_word_assigns(node->words.items[assignments]))
		assignments++;
	shell->doubtful = (string_vec){};
	ways = shell_expand_fields(shell, node->words.items + assignments, node->words.count - assignments,
	                           only_prints(shell, node));
	shell->context.doubtful = shell->doubtful;
	for (size_t i = 0; i < assignments; i++)
		run_assignment(shell, node->words.items[i], &saved, assignments < node->words.count);
	shell->doubtful = outer_doubtful;
	if (assignments == node->words.count)
		return STATUS_UNKNOWN;
	status = run_words(shell, node, &ways, is_plain_text(node->words.items[assignments]));
	vec_foreach(change, &saved)
		variable_change(&shell->variables, change->variable, change->before);
	return status;
}
