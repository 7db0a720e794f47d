/* Functions and aliases: defining them, and running a command through them. */
#include "audit/shell/shell_branches.h"
#include "base/text.h"

struct function {
	const struct shell_node *body;
	struct place place;
	bool line_is_fixed;
	bool packaged;
	int running;
};

/* A definition of "" removes the name. */
static void define(struct shell *shell, struct table *names, const char *name, const char *definition)
{
	struct variable *variable = table_get_string(names, name) ?: arena_new(shell->arena, struct variable);
	struct variable_state state = {.process = shell->variables.process,
	                               .exported = variable->now.exported || (names == &shell->functions &&
	                                                                      shell->variables.export_all)};

	values_add(shell->arena, &state.values, definition);
	table_set_string(shell->arena, names, name, variable);
	variable_change(&shell->variables, variable, state);
}

static string_vec definitions_of(const struct shell *shell, const struct table *names, const char *name)
{
	const struct variable *variable = table_get_string(names, name);
	string_vec definitions = variable ? variable_values(&shell->variables, variable) : (string_vec){};

	return definitions.count == 1 && !*value_text(definitions.items[0]) ? (string_vec){} : definitions;
}

void shell_define_function(struct shell *shell, const struct shell_node *node)
{
	const char *key = arena_printf(shell->arena, "%p", (const void *)node);
	struct function function = {node->children.items[0], shell->context.place,
	                            shell->context.line_is_fixed, .packaged = shell->context.packaged};

	if (!table_get_string(&shell->bodies, key))
		table_set_string(shell->arena, &shell->bodies, key,
		                 arena_copy(shell->arena, &function, sizeof(function)));
	define(shell, &shell->functions, node->name, key);
}

static bool may_be_undefined(const string_vec *definitions)
{
	return strings_contain(definitions, "") || strings_contain(definitions, UNSET_VALUE);
}

enum status shell_has_function(const struct shell *shell, const char *name)
{
	string_vec keys = definitions_of(shell, &shell->functions, name);

	if (!keys.count)
		return STATUS_FALSE;
	return may_be_undefined(&keys) ? STATUS_UNKNOWN : STATUS_TRUE;
}

void shell_export_function(struct shell *shell, const char *name)
{
	struct variable *variable = table_get_string(&shell->functions, name);

	if (variable)
		variable_change(&shell->variables, variable,
		                (struct variable_state){variable_values(&shell->variables, variable),
		                                        shell->variables.process, .exported = true});
}

void shell_unset_function(struct shell *shell, const char *name)
{
	if (table_get_string(&shell->functions, name))
		define(shell, &shell->functions, name, "");
}

static enum status call_function(struct shell *shell, struct function *function, struct command command)
{
	saved_variable_vec locals = {}, *outer_locals = shell->locals;
	struct variable *arguments = variable_find(&shell->variables, "@");
	struct shell_context outer = shell->context;
	struct landing end;
	enum status status;

	/* A function may call itself with another verb, so one level of recursion is followed exactly. A
	 * further one, with unknown arguments, stands for all the rest. */
	if (function->running > 2)
		return STATUS_UNKNOWN;
	vec_push(shell->arena, &locals, (struct variable_change){arguments, arguments->now});
	shell_set_arguments(shell, command_skip(command, 1));
	if (function->running == 2 && command.count > 1)
		variable_set(&shell->variables, "@", UNKNOWN_TEXT);
	shell->locals = &locals;
	shell->context.place = function->place;
	shell->context.line_is_fixed = function->line_is_fixed;
	shell->context.packaged = function->packaged;
	landing_open(shell, &end, JUMP_RETURN);
	function->running++;
	status = landing_close(shell, &end, shell_run(shell, function->body));
	function->running--;
	while (locals.count--)
		variable_change(&shell->variables, locals.items[locals.count].variable,
		                locals.items[locals.count].before);
	shell->locals = outer_locals;
	shell->context = outer;
	return status;
}

static enum status run_definition(struct shell *shell, const char *key, struct command command)
{
	struct function *function = table_get_string(&shell->bodies, key);

	if (function)
		return call_function(shell, function, command);
	if (*value_text(key))
		shell_gap(shell, NULL, "which definition of the function is in force cannot be worked out");
	return shell_run_plain(shell, command);
}

enum status shell_run_named(struct shell *shell, struct command command)
{
	string_vec all = definitions_of(shell, &shell->functions, command_word(command, 0)), keys = {};
	struct branches branches = branches_begin(shell);

	if (all.count < 2)
		return run_definition(shell, all.count ? all.items[0] : "", command);
	/* On a path where it is not defined, the command only fails, unless there is a program of that name.
	 */
	vec_foreach(key, &all)
		if (*value_text(*key) || program_asks_for_jobs(command.words[0]) ||
		    shell_finds_program(shell, command.words[0]))
			vec_push(shell->arena, &keys, *key);
	vec_foreach(key, &keys)
		branches_close(shell, &branches, run_definition(shell, *key, command));
	return branches_join(shell, &branches);
}

enum status shell_alias(struct shell *shell, struct command command)
{
	bool removes = text_is(command.words[0], "unalias");

	for (size_t i = 1; i < command.count; i++) {
		const char *word = command.words[i], *equals = strchrnul(word, '=');
		const char *name = arena_strndup(shell->arena, word, equals - word);

		if (!text_is_known(name) || (removes && text_is(name, "-a") && shell->aliases.count))
			shell_gap(shell, NULL, "which aliases are in force cannot be worked out");
		else if (*equals || removes)
			define(shell, &shell->aliases, name, *equals ? equals + 1 : "");
	}
	return STATUS_TRUE;
}

static void add_quoted(struct arena *arena, string_vec *pieces, const char *word)
{
	char *rest = arena_strdup(arena, word);

	for (const char *before = " '"; rest; before = "\\''") {
		vec_push(arena, pieces, before);
		vec_push(arena, pieces, strsep(&rest, "'"));
		vec_push(arena, pieces, "'");
	}
}

static enum status run_alias(struct shell *shell, const char *text, struct command command)
{
	struct variable *alias = table_get_string(&shell->aliases, command.words[0]);
	struct variable_state definition = alias->now;
	struct shell_context outer = shell->context;
	string_vec pieces = {};
	enum status status;

	vec_push(shell->arena, &pieces, text);
	for (size_t i = 1; i < command.count; i++) {
		/* After an alias that ends in a blank, the next word can be an alias too. */
		string_vec next = text_ends(text, " ")
		                          ? definitions_of(shell, &shell->aliases, command.words[i])
		                          : (string_vec){};

		text = next.count == 1 ? next.items[0] : next.count ? UNKNOWN_TEXT : "";
		if (next.count)
			vec_push(shell->arena, &pieces, text);
		else
			add_quoted(shell->arena, &pieces, command.words[i]);
	}
	/* An alias is not expanded inside itself. */
	define(shell, &shell->aliases, command.words[0], "");
	shell->context.line_is_fixed = true;
	status = shell_run_text(shell, text_join(shell->arena, &pieces, ""));
	shell->context = outer;
	variable_change(&shell->variables, alias, definition);
	return status;
}

enum status shell_run_aliased(struct shell *shell, struct command command)
{
	string_vec texts = definitions_of(shell, &shell->aliases, command_word(command, 0));
	struct branches branches = branches_begin(shell);

	if (!texts.count)
		return shell_run_named(shell, command);
	vec_foreach(text, &texts)
		if (*value_text(*text))
			branches_close(shell, &branches, run_alias(shell, *text, command));
	/* bash expands aliases only if told to, and a function has those that there were when it was defined.
	 */
	if (may_be_undefined(&texts) || !shell->process.options.expands_aliases || shell->locals)
		branches_close(shell, &branches, shell_run_named(shell, command));
	return branches_join(shell, &branches);
}
