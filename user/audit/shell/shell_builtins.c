/* The shell's own commands, and the few programs whose output scripts use to name files and units. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_name.h"

static void print_line(struct shell *shell, const char *text)
{
	shell_print(shell, text);
	shell_print(shell, "\n");
}

static enum status run_constant(unused struct shell *shell, struct command command)
{
	return text_is(path_name(command.words[0]), "false") ? STATUS_FALSE : STATUS_TRUE;
}

static enum status run_jump(struct shell *shell, struct command command)
{
	const char *name = command.words[0], *code = command_word(command, 1);

	shell->flow = text_is(name, "exit")     ? FLOW_EXIT
	              : text_is(name, "return") ? FLOW_RETURN
	              : text_is(name, "break")  ? FLOW_BREAK
	                                        : FLOW_CONTINUE;
	return !code || !text_is_known(code) ? STATUS_UNKNOWN
	       : text_is(code, "0")          ? STATUS_TRUE
	                                     : STATUS_FALSE;
}

static enum status run_declare(struct shell *shell, struct command command)
{
	bool local = shell->locals && text_in(command.words[0], "local", "declare", "typeset");
	struct command names = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &names, "", false);

	for (size_t i = 0; i < names.count; i++) {
		const char *name =
			arena_strndup(shell->arena, names.words[i], shell_name_length(names.words[i]));
		struct variable *variable = variable_find(&shell->variables, name);

		if (local && !command_option(&options, "-g"))
			vec_push(shell->arena, shell->locals,
			         (struct variable_change){variable, variable->now});
		if (strchr(names.words[i], '='))
			shell_assign(shell, names.words[i], false);
		else if (local || text_is(command.words[0], "unset"))
			variable_set(&shell->variables, name, "");
		if (text_is(command.words[0], "export") || command_option(&options, "-x"))
			variable_export(&shell->variables, name);
	}
	return STATUS_TRUE;
}

static enum status run_read(struct shell *shell, struct command command)
{
	for (size_t i = 1; i < command.count; i++)
		variable_set(
			&shell->variables,
			arena_strndup(shell->arena, command.words[i], shell_name_length(command.words[i])),
			UNKNOWN_TEXT);
	return STATUS_UNKNOWN;
}

static enum status run_set(struct shell *shell, struct command command)
{
	for (command = command_skip(command, 1); command.count; command = command_skip(command, 1)) {
		const char *word = command.words[0];

		if (text_is(word, "--") || (word[0] != '-' && word[0] != '+')) {
			shell_set_arguments(shell, command_skip(command, text_is(word, "--")));
			break;
		}
		if (strchr(word, 'a'))
			shell->variables.export_all = word[0] == '-';
		command = command_skip(command, text_ends(word, "o"));
	}
	return STATUS_TRUE;
}

static enum status run_shift(struct shell *shell, struct command command)
{
	const char *count = command_word(command, 1) ?: "1", *all = shell_value(shell, "@");
	string_vec items = shell_split_items(shell, all);
	struct command arguments = {items.items, .count = items.count};

	/* An unknown count is assumed to come from getopts, which finds nothing to shift unless the first
	 * argument is an option. */
	if (text_is_known(count) && items.count && !text_is(all, UNKNOWN_TEXT))
		shell_set_arguments(shell, command_skip(arguments, strtoul(count, NULL, 10)));
	else if (all[0] == '-')
		variable_set(&shell->variables, "@", UNKNOWN_TEXT);
	return STATUS_UNKNOWN;
}

static enum status run_wait(struct shell *shell, struct command command)
{
	struct command pids = command_skip(command, 1);
	const char *list;

	command_take_options(shell->arena, &pids, "", false);
	list = command_join(shell->arena, pids, " ");
	vec_foreach(job, &shell->process.jobs) {
		if (!shell_spend(shell, 1 + (job->end - job->first + strlen(list)) / 16))
			break;
		if (job->waited_for ||
		    (pids.count && !strpbrk(list, UNKNOWN_TEXT "%") && !name_is_listed(job->pid, list)))
			continue;
		job->waited_for = true;
		for (size_t i = job->first; i < job->end; i++)
			shell->unit->calls.items[i].background--;
	}
	return STATUS_UNKNOWN;
}

static enum status run_eval(struct shell *shell, struct command command)
{
	shell->context.line_is_fixed = true;
	return shell_run_text(shell, command_join(shell->arena, command_skip(command, 1), " "));
}

static enum status run_source(struct shell *shell, struct command command)
{
	if (command.count > 1)
		shell_run_file(shell, command_skip(command, 1), SCRIPT_SOURCED);
	return STATUS_UNKNOWN;
}

static enum status run_trap(struct shell *shell, struct command command)
{
	command = command_skip(command, 1 + text_is(command_word(command, 1), "--"));
	for (size_t i = 1; i < command.count; i++)
		if (text_in(command.words[i], "EXIT", "exit", "0", "ERR"))
			vec_push(shell->arena, &shell->process.exit_traps,
			         (struct exit_trap){command.words[0], shell->context.place});
	return STATUS_TRUE;
}

static enum status run_exec(struct shell *shell, struct command command)
{
	command = command_skip(command, 1);
	command_take_options(shell->arena, &command, "-a", false);
	if (command.count) {
		shell_run_program(shell, command);
		shell->flow = FLOW_EXIT;
	}
	return STATUS_UNKNOWN;
}

static enum status run_which(struct shell *shell, struct command command)
{
	print_line(shell, command.words[command.count - 1]);
	return text_is(command.words[command.count - 1], "systemctl") ? STATUS_TRUE : STATUS_UNKNOWN;
}

static enum status run_command(struct shell *shell, struct command command)
{
	struct command inner = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &inner, "", false);
	enum status status = STATUS_UNKNOWN;

	if (command_option(&options, "-v -V"))
		return run_which(shell, command);
	if (inner.count &&
	    (text_in(inner.words[0], "command", "builtin") || !shell_run_builtin(shell, inner, &status)))
		shell_run_program(shell, inner);
	return status;
}

static enum status run_cd(struct shell *shell, struct command command)
{
	variable_set(&shell->variables, "PWD", shell_absolute_path(shell, command.words[command.count - 1]));
	return STATUS_TRUE;
}

static enum status run_pwd(struct shell *shell, unused struct command command)
{
	print_line(shell, shell_value(shell, "PWD"));
	return STATUS_TRUE;
}

static enum status run_echo(struct shell *shell, struct command command)
{
	bool has_option = text_in(command_word(command, 1), "-n", "-e");

	print_line(shell, command_join(shell->arena, command_skip(command, 1 + has_option), " "));
	return STATUS_TRUE;
}

static enum status run_path_tool(struct shell *shell, struct command command)
{
	const char *tool = path_name(command.words[0]), *path, *suffix;

	command = command_skip(command, 1);
	command_take_options(shell->arena, &command, "", false);
	path = command_word(command, 0) ?: UNKNOWN_TEXT;
	suffix = command_word(command, 1) ?: "";
	if (!text_is_known(path)) {
		path = UNKNOWN_TEXT;
	} else if (text_is(tool, "dirname")) {
		path = path_folder(shell->arena, path);
	} else if (text_is(tool, "basename")) {
		path = path_name(path);
		path = arena_strndup(shell->arena, path,
		                     strlen(path) - (text_ends(path, suffix) ? strlen(suffix) : 0));
	} else if (tree_resolve(shell->library->tree, shell->arena, shell_absolute_path(shell, path), &path) <
	           0) {
		path = UNKNOWN_TEXT;
	}
	print_line(shell, path);
	return STATUS_UNKNOWN;
}

bool shell_run_builtin(struct shell *shell, struct command command, enum status *ret)
{
	static const struct {
		const char *names;
		enum status (*run)(struct shell *shell, struct command command);
	} builtins[] = {
		{": true false", run_constant},
		{"test [ [[", shell_test},
		{"exit return break continue", run_jump},
		{"export local readonly declare typeset unset", run_declare},
		{"read getopts mapfile readarray let", run_read},
		{"set", run_set},
		{"shift", run_shift},
		{"wait", run_wait},
		{"eval", run_eval},
		{". source", run_source},
		{"trap", run_trap},
		{"exec", run_exec},
		{"command builtin", run_command},
		{"which type hash", run_which},
		{"cd", run_cd},
		{"pwd", run_pwd},
		{"echo", run_echo},
		{"dirname basename readlink realpath", run_path_tool},
	};
	const char *name = text_after(command.words[0], "/usr/bin/") ?: text_after(command.words[0], "/bin/");

	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
		if (name_is_listed(name ?: command.words[0], builtins[i].names)) {
			*ret = builtins[i].run(shell, command);
			return true;
		}
	}
	return false;
}
