/* The parts of a word that run code: $(...) and $((...)). */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_name.h"

static const char *capture(struct shell *shell, const struct shell_node *command, bool *cd_may_fail)
{
	struct shell_context outer = shell->context;
	string_vec output = {};
	char *text;

	shell->context.output = &output;
	shell->context.piped = true;
	shell->context.cd_may_fail = cd_may_fail;
	shell_run_subshell(shell, command);
	shell->context = outer;
	text = arena_strdup(shell->arena, text_join(shell->arena, &output, ""));
	for (size_t length = strlen(text); length && text[length - 1] == '\n';)
		text[--length] = 0;
	return text;
}

/* $(cd DIR && pwd) is how a script finds a folder, and following both branches would make it unknown. So `cd`
 * succeeds at first, and its failure is followed in a second run if the folder may be missing. */
const char *shell_substitute(struct shell *shell, const struct shell_node *command)
{
	bool cd_may_fail = false;
	const char *on_success = capture(shell, command, &cd_may_fail), *either_way;

	if (!cd_may_fail)
		return on_success;
	either_way = capture(shell, command, NULL);
	if (on_success[0] == '/' && !text_is(on_success, either_way))
		return arena_printf(shell->arena, LOOKUP_MARK "%s", on_success);
	return either_way;
}

void shell_skip_arithmetic(struct shell *shell, const char *expression)
{
	if (!shell_spend(shell, strlen(expression) / 4))
		return;
	if (strstr(expression, "$(") || strchr(expression, '`')) {
		struct shell_context outer = shell->context;

		shell->context.line_is_fixed = true;
		shell_run_text(shell,
		               arena_printf(shell->arena, ": <<" ITEM_BREAK "\n%s\n" ITEM_BREAK, expression));
		shell->context = outer;
	}
	while (*expression) {
		size_t length = shell_name_length(expression);

		if (length)
			variable_set(&shell->variables, arena_strndup(shell->arena, expression, length),
			             UNKNOWN_TEXT);
		expression += length ?: 1;
	}
}
