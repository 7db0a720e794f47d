/* Turns an Exec line into commands. Its prefixes, specifiers and variables follow systemd's
 * rules, not a shell's. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

/* Reads one value of an EnvironmentFile=, joining its quoted and continued pieces, and moves the cursor to
 * the end of its line. */
static const char *read_environment_value(struct arena *arena, const char **cursor)
{
	const char *at = *cursor + strspn(*cursor, " \t");
	bool plain = false;
	VEC(char) value = {};
	size_t kept = 0;
	char quote = 0;

	for (; *at && (quote || (*at != '\n' && *at != '\r')); at++) {
		if (quote ? *at == quote : !plain && (*at == '"' || *at == '\'')) {
			quote = (char)(quote ? 0 : *at);
			continue;
		}
		if (*at == '\\' && quote != '\'' && at[1] && *++at == '\n')
			continue;
		plain |= !quote;
		vec_push(arena, &value, *at);
		if (quote || (*at != ' ' && *at != '\t'))
			kept = value.count;
	}
	*cursor = at;
	return arena_strndup(arena, value.items ?: "", kept);
}

static void read_environment_file(struct shell *shell, const char *name)
{
	const struct tree *tree = shell->library->tree;
	const char *path, *at;
	char *text;

	if (tree_find(tree, shell->arena, name, &path) < 0 ||
	    tree_read(tree, shell->arena, path, SCRIPT_LIMIT, &text, NULL) < 0)
		return;
	for (at = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text; *(at += strspn(at, " \t\r\n"));
	     at += strcspn(at, "\r\n")) {
		const char *key = arena_strndup(shell->arena, at, shell_name_length(at));

		at += strlen(key) + strspn(at + strlen(key), " \t");
		if (!*key || *at != '=')
			continue;
		at++;
		variable_set(&shell->variables, key, read_environment_value(shell->arena, &at));
	}
}

static void set_environment(struct shell *shell)
{
	shell->variables.export_all = true;
	variable_set(&shell->variables, "PWD", shell->unit->directory);
	vec_foreach(assignment, &shell->unit->environment)
		shell_assign(shell, *assignment, true);
	vec_foreach(file, &shell->unit->environment_files) {
		const char *pattern = text_after(*file, "-") ?: *file;
		string_vec paths = shell_glob(shell, (string_vec){&pattern, 1, 1});

		vec_foreach(path, &paths)
			read_environment_file(shell, *path);
	}
}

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

void unit_follow_commands(struct script_library *library, struct audit_unit *unit)
{
	vec_foreach(exec, &unit->commands) {
		cleanup(arena_free) struct arena arena = {};
		struct shell shell = {
			&arena, library, unit, exec, .variables.arena = &arena, .context.place = exec->place};
		const char *cursor = exec->value;

		set_environment(&shell);
		while (follow_command(&shell, &cursor))
			continue;
		if (*cursor)
			shell_gap(&shell, NULL, "a quote is never closed, so systemd refuses this line");
	}
}
