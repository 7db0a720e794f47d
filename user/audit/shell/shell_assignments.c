/* The builtins that set variables. */
#include "audit/shell/shell.h"
#include "base/text.h"

static const char *name_in(struct shell *shell, const char *word)
{
	return arena_strndup(shell->arena, word, shell_name_length(word));
}

/* `target` is a name, an item of an array, or a name that is partly unknown. */
static void store(struct shell *shell, const char *target, const char *value)
{
	const char *rest = target + shell_name_length(target);

	if (*rest == UNKNOWN_TEXT[0])
		variables_doubt(&shell->variables);
	else
		variable_set(&shell->variables, name_in(shell, target), *rest ? UNKNOWN_TEXT : value);
}

static void clear(struct shell *shell, struct variable *variable, const char *name)
{
	struct variable_state state = {.process = shell->variables.process,
	                               .exported = variable->now.exported};

	values_add(shell->arena, &state.values, text_is(name, "IFS") ? USUAL_IFS : UNSET_VALUE);
	variable_change(&shell->variables, variable, state);
}

static void declare_reference(struct shell *shell, const char *word)
{
	const char *target = text_after(word + shell_name_length(word), "=");
	struct variable *variable = variable_find_itself(&shell->variables, name_in(shell, word));

	if (target && *target && !target[shell_name_length(target)]) {
		variable_change(
			&shell->variables, variable,
			(struct variable_state){.process = shell->variables.process,
		                                .target = variable_find_itself(&shell->variables, target)});
		return;
	}
	clear(shell, variable, "");
	variable->now.opaque = true;
	store(shell, name_in(shell, word), UNKNOWN_TEXT);
	shell_gap(shell, NULL, "which variable a `declare -n` refers to cannot be worked out");
}

static void declare_one(struct shell *shell, const char *builtin, const command_option_vec *options,
                        const char *word)
{
	bool declares = text_in(builtin, "local", "declare", "typeset");
	bool local = declares && shell->locals && !command_option(options, "-g");
	const char *name = name_in(shell, word);
	struct variable *variable = variable_find_itself(&shell->variables, name);

	if (local) {
		vec_push(shell->arena, shell->locals, (struct variable_change){variable, variable->now});
		if (!strchr(word, '=') || variable->now.target || variable->now.opaque)
			clear(shell, variable, name);
	}
	if (declares && command_option(options, "-n")) {
		declare_reference(shell, word);
		return;
	}
	if (strchr(word, '='))
		shell_assign(shell, word, false);
	else if (!text_is_known(word))
		store(shell, word, UNKNOWN_TEXT);
	if (strchr(word, '=') && !local && !text_is(builtin, "readonly") && !command_option(options, "-r"))
		variable_make_default(&shell->variables, name, shell->context.doubtful.count);
	if (command_option(options, "-i -l -u -c -A")) {
		store(shell, name, UNKNOWN_TEXT);
		variable_find(&shell->variables, name)->now.opaque = true;
	}
	if (text_is(builtin, "export") || command_option(options, "-x"))
		variable_export(&shell->variables, name, declares || !command_option(options, "-n"));
}

enum status shell_declare(struct shell *shell, struct command command)
{
	struct command words = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &words, "", false);
	bool only_asks = command_option(&options, "-f -F -p");

	for (size_t i = 0; i < words.count; i++) {
		if (!only_asks)
			declare_one(shell, command.words[0], &options, words.words[i]);
		else if (text_is(command.words[0], "export") || command_option(&options, "-x"))
			shell_export_function(shell, words.words[i]);
	}
	if (!only_asks)
		return STATUS_TRUE;
	shell_print(shell, UNKNOWN_TEXT);
	return STATUS_UNKNOWN;
}

enum status shell_unset(struct shell *shell, struct command command)
{
	struct command words = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &words, "", false);

	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.words[i];

		if (command_option(&options, "-f"))
			shell_unset_function(shell, word);
		else if (word[shell_name_length(word)])
			store(shell, word, UNKNOWN_TEXT);
		else
			clear(shell,
			      (command_option(&options, "-n") ? variable_find_itself
			                                      : variable_find)(&shell->variables, word),
			      word);
	}
	return STATUS_TRUE;
}

enum status shell_read(struct shell *shell, struct command command)
{
	bool reads_line = text_is(command.words[0], "read");
	struct command names = command_skip(command, 1);
	command_option_vec options = {};

	if (text_is(command.words[0], "getopts")) {
		store(shell, command_word(names, 1) ?: "", UNKNOWN_TEXT);
		store(shell, "OPTARG", UNKNOWN_TEXT);
		store(shell, "OPTIND", UNKNOWN_TEXT);
		return STATUS_UNKNOWN;
	}
	options = command_take_options(
		shell->arena, &names, reads_line ? "-a -d -i -n -N -p -t -u" : "-C -c -d -n -O -s -u", false);
	if (!names.count)
		store(shell,
		      command_option(&options, "-a")
		              ?: reads_line ? "REPLY"
		                            : "MAPFILE",
		      UNKNOWN_TEXT);
	for (size_t i = 0; i < names.count; i++)
		store(shell, names.words[i],
		      shell->context.reads_assignments && reads_line && names.count == 1 &&
		                      !command_option(&options, "-d -n -N -u")
		              ? UNKNOWN_ASSIGNMENTS
		              : UNKNOWN_TEXT);
	return STATUS_UNKNOWN;
}

enum status shell_let(struct shell *shell, struct command command)
{
	for (size_t i = 1; i < command.count; i++)
		shell_skip_arithmetic(shell, command.words[i]);
	return STATUS_UNKNOWN;
}

/* Knows only %s, %%, \n and \t. Returns false for a format with anything else. */
static bool format_once(struct shell *shell, const char *format, struct command *arguments,
                        string_vec *pieces)
{
	while (*format) {
		size_t length = strcspn(format, "%\\" UNKNOWN_TEXT);
		const char *piece = length                      ? arena_strndup(shell->arena, format, length)
		                    : text_after(format, "%s")  ? command_word(*arguments, 0) ?: ""
		                    : text_after(format, "%%")  ? "%"
		                    : text_after(format, "\\n") ? "\n"
		                    : text_after(format, "\\t") ? "\t"
		                                                : NULL;

		if (!piece || !shell_spend(shell, 1 + strlen(piece) / 16))
			return false;
		vec_push(shell->arena, pieces, piece);
		*arguments = command_skip(*arguments, !!text_after(format, "%s"));
		format += length ?: 2;
	}
	return true;
}

static const char *format_all(struct shell *shell, struct command words)
{
	struct command arguments = command_skip(words, 1);
	string_vec pieces = {};
	size_t left;

	do {
		left = arguments.count;
		if (!format_once(shell, command_word(words, 0) ?: "", &arguments, &pieces))
			return UNKNOWN_TEXT;
	} while (arguments.count && arguments.count < left);
	return text_join(shell->arena, &pieces, "");
}

enum status shell_printf(struct shell *shell, struct command command)
{
	struct command words = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &words, "-v", false);
	const char *target = command_option(&options, "-v");

	if (target)
		store(shell, target, format_all(shell, words));
	else if (shell->context.output)
		shell_print(shell, format_all(shell, words));
	return STATUS_UNKNOWN;
}
