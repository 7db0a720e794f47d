/* Turns an Exec line into commands. Its prefixes, specifiers and variables follow systemd's
 * rules, not a shell's. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

/* ${NAME} is replaced anywhere, and $$ is a dollar. A $NAME inside a word is left for the program. */
static const char *replace_variables(struct shell *shell, const char *word)
{
	string_vec pieces = {};

	for (const char *dollar; (dollar = strchr(word, '$'));) {
		size_t length = dollar[1] == '{' ? shell_name_length(dollar + 2) : 0;
		const char *value = "$";

		vec_push(shell->arena, &pieces, arena_strndup(shell->arena, word, dollar - word));
		word = dollar + 1 + (dollar[1] == '$');
		if (length && dollar[2 + length] == '}') {
			value = shell_value(shell, arena_strndup(shell->arena, dollar + 2, length));
			word = dollar + length + 3;
		}
		if (shell_spend(shell, strlen(value) / 16))
			vec_push(shell->arena, &pieces, value);
	}
	vec_push(shell->arena, &pieces, word);
	return text_join(shell->arena, &pieces, "");
}

static void add_argument(struct shell *shell, string_vec *words, const char *word)
{
	if (word[0] == '$' && word[1] && !word[1 + shell_name_length(word + 1)]) {
		const char *value = shell_value(shell, word + 1);

		while ((word = unit_file_next_word(shell->arena, &value)) &&
		       shell_spend(shell, 1 + strlen(word) / 4))
			vec_push(shell->arena, words, word);
	} else {
		vec_push(shell->arena, words, replace_variables(shell, word));
	}
}

static bool at_separator(const char *cursor)
{
	return cursor[0] == ';' && strchr(" \t", cursor[1]);
}

/* Follows one command, and returns whether another comes after a lone semicolon. */
static bool follow_command(struct shell *shell, const char **cursor)
{
	const char *first = unit_file_next_word(shell->arena, cursor), *word, *prefixes;
	string_vec words = {};

	if (!first)
		return false;
	prefixes = arena_strndup(shell->arena, first, strspn(first, "-@:+!|"));
	vec_push(shell->arena, &words,
	         unit_specifiers_expand(shell->arena, shell->unit->name, first + strlen(prefixes)));
	if (strchr(prefixes, '-'))
		table_set_string(shell->arena, &shell->tested_paths, words.items[0], shell);
	if (strchr(prefixes, '@'))
		unit_file_next_word(shell->arena, cursor);
	while (!at_separator(*cursor) && (word = unit_file_next_word(shell->arena, cursor))) {
		word = text_is(word, "\\;") ? ";"
		                            : unit_specifiers_expand(shell->arena, shell->unit->name, word);
		if (strchr(prefixes, ':'))
			vec_push(shell->arena, &words, word);
		else
			add_argument(shell, &words, word);
	}
	if (strchr(prefixes, '|')) {
		shell->context.line_is_fixed = true;
		shell_run_text_as_process(shell, text_join(shell->arena, &words, " "),
		                          (struct command){words.items, .count = 1});
	} else {
		shell_run_program(shell, (struct command){words.items, .count = words.count});
	}
	return at_separator(*cursor) && *++*cursor;
}

static struct shell new_shell(struct arena *arena, struct script_library *library, struct audit_unit *unit,
                              const struct exec_line *exec)
{
	return (struct shell){arena,
	                      library,
	                      unit,
	                      exec,
	                      .variables = {arena, .export_all = true},
	                      .context.place = exec->place,
	                      .most_steps = SHELL_COARSE_STEPS};
}

/* Returns whether the steps were enough. */
static bool follow_line(struct shell shell, struct environment environment, bool coarse)
{
	cleanup(arena_free) struct arena arena = {};
	const char *cursor = shell.exec->value;

	shell.arena = shell.variables.arena = &arena;
	shell.variables.inherited = environment;
	shell.coarse = coarse;
	shell.most_steps = coarse ? SHELL_COARSE_STEPS : SHELL_EXACT_STEPS;
	if (environment.incomplete)
		variables_doubt(&shell.variables);
	if (shell_awaits_ready(&shell))
		variable_set(&shell.variables, "NOTIFY_SOCKET", "/" UNKNOWN_TEXT);
	while (follow_command(&shell, &cursor))
		continue;
	if (*cursor)
		shell_gap(&shell, NULL, "a quote is never closed, so systemd refuses this line");
	return shell.steps <= shell.most_steps;
}

void unit_follow_commands(struct script_library *library, struct audit_unit *unit)
{
	cleanup(arena_free) struct arena arena = {};
	struct environment environment;
	struct shell reader;

	if (!unit->commands.count)
		return;
	reader = new_shell(&arena, library, unit, unit->commands.items);
	environment = environment_read(&reader);
	for (size_t i = 0; i < unit->commands.count && !tree_is_overdue(library->tree); i++) {
		struct shell shell = new_shell(NULL, library, unit, &unit->commands.items[i]);

		/* Most steps go into the combinations of variables' values, so a try without those may get to
		 * the end. */
		if (!follow_line(shell, environment, false))
			follow_line(shell, environment, true);
	}
}
