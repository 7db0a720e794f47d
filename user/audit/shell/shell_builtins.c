/* The shell's own commands, and the few programs whose output scripts use to name files and units. */
#include <sys/stat.h>

#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "systemd/unit_name.h"

static enum status run_constant(unused struct shell *shell, struct command command)
{
	return text_is(path_name(command.words[0]), "false") ? STATUS_FALSE : STATUS_TRUE;
}

static void note_exit(struct shell *shell)
{
	shell->process.may_have_exited = true;
	shell->process.exited_ready |= shell->ready;
}

static enum status run_exit(struct shell *shell, struct command command)
{
	struct landing *landing =
		text_is(command.words[0], "return") ? shell->process.landings[JUMP_RETURN] : NULL;
	const char *code = command_word(command, 1);

	if (landing)
		landing_arrive(shell, landing,
		               !code || !text_is_known(code) || shell->context.doubtful.count ? STATUS_UNKNOWN
		               : text_is(code, "0")                                           ? STATUS_TRUE
		                                                                              : STATUS_FALSE);
	else
		note_exit(shell);
	shell->jumped = true;
	return STATUS_UNKNOWN;
}

static enum status run_break(struct shell *shell, struct command command)
{
	struct landing *landing =
		shell->process.landings[text_is(command.words[0], "break") ? JUMP_BREAK : JUMP_CONTINUE];
	const char *count = command_word(command, 1) ?: "1";
	long levels = MAX(strtol(count, NULL, 10), 1);

	/* Whether it leaves a loop from inside a function depends on the shell. */
	shell->jumped = landing && (!shell->process.landings[JUMP_RETURN] ||
	                            landing->depth > shell->process.landings[JUMP_RETURN]->depth);
	for (; landing; landing = landing->outer, levels--) {
		if (levels == 1 || !text_is_known(count) || (levels > 1 && !landing->outer))
			landing_arrive(shell, landing, STATUS_UNKNOWN);
	}
	return STATUS_UNKNOWN;
}

static enum status run_shopt(struct shell *shell, struct command command)
{
	command = command_skip(command, 1);
	if (!text_in(command_word(command, 0), "-s", "-u"))
		return STATUS_UNKNOWN;
	for (size_t i = 1; i < command.count; i++) {
		bool on = text_is(command.words[0], "-s");

		if (text_is(command.words[i], "expand_aliases"))
			shell->process.options.expands_aliases = on;
		shell->process.options.keeps_last_of_pipe |= on && text_is(command.words[i], "lastpipe");
		shell->process.options.ignores_case |= on && text_is(command.words[i], "nocasematch");
	}
	return STATUS_TRUE;
}

static enum status run_set(struct shell *shell, struct command command)
{
	for (command = command_skip(command, 1); command.count; command = command_skip(command, 1)) {
		const char *word = command.words[0];

		if (text_is(word, "--") || (word[0] != '-' && word[0] != '+')) {
			shell_set_arguments(shell, command_skip(command, text_is(word, "--")));
			break;
		}
		if (strchr(word, 'a') ||
		    (text_ends(word, "o") && text_is(command_word(command, 1), "allexport")))
			shell->variables.export_all = word[0] == '-';
		command = command_skip(command, text_ends(word, "o"));
	}
	return STATUS_TRUE;
}

static const char *shifted(struct shell *shell, const char *all, const char *count)
{
	string_vec items = shell_split_items(shell, all);
	struct command arguments = {items.items, .count = items.count};

	if (text_is_known(count) && !text_is(all, UNKNOWN_TEXT))
		return shell_join_items(shell, command_skip(arguments, strtoul(count, NULL, 10)));
	/* An unknown count is assumed to come from getopts, which finds nothing to shift unless the first
	 * argument is an option. */
	return all[0] == '-' ? UNKNOWN_TEXT : all;
}

static enum status run_shift(struct shell *shell, struct command command)
{
	string_vec before = variable_values(&shell->variables, variable_find(&shell->variables, "@")),
		   after = {};

	vec_foreach(all, &before)
		values_add(shell->arena, &after, shifted(shell, *all, command_word(command, 1) ?: "1"));
	variable_set_values(&shell->variables, "@", after);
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

/* A later `wait` passes over the job. */
static enum status run_disown(struct shell *shell, struct command command)
{
	struct call_range *last =
		shell->process.jobs.count ? &shell->process.jobs.items[shell->process.jobs.count - 1] : NULL;

	if (last && (command.count == 1 || text_in(command.words[1], last->pid, "-a")))
		last->waited_for = true;
	return STATUS_UNKNOWN;
}

static enum status run_eval(struct shell *shell, struct command command)
{
	const char *text = command_join(shell->arena, command_skip(command, 1), " ");

	if (text[0] == UNKNOWN_TEXT[0])
		variables_doubt(&shell->variables);
	shell->context.line_is_fixed = true;
	return text_is(text, UNKNOWN_ASSIGNMENTS) ? STATUS_UNKNOWN : shell_run_text(shell, text);
}

static enum status run_source(struct shell *shell, struct command command)
{
	if (command.count > 1)
		shell_run_file(shell, command_skip(command, 1), SCRIPT_SOURCED);
	return STATUS_UNKNOWN;
}

static enum status run_exec(struct shell *shell, struct command command)
{
	command = command_skip(command, 1);
	command_take_options(shell->arena, &command, "-a", false);
	if (command.count) {
		shell_run_program(shell, command);
		note_exit(shell);
		shell->jumped = true;
	}
	return STATUS_UNKNOWN;
}

static enum status run_command(struct shell *shell, struct command command)
{
	struct command inner = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &inner, "", false);
	enum status status = STATUS_UNKNOWN;

	if (command_option(&options, "-v -V"))
		return shell_which(shell, command);
	if (inner.count &&
	    (text_in(inner.words[0], "command", "builtin") || !shell_run_builtin(shell, inner, &status)))
		shell_run_program(shell, inner);
	return status;
}

static enum status run_cd(struct shell *shell, struct command command)
{
	const char *folder = command.count > 1 ? command.words[command.count - 1] : "-";
	int mode = -ENOENT;

	folder = strchr("-+", folder[0]) ? UNKNOWN_TEXT : shell_absolute_path(shell, folder);
	variable_set(&shell->variables, "PWD", folder);
	if (!shell->context.cd_may_fail)
		return STATUS_UNKNOWN;
	if (text_is_known(folder) && shell_spend(shell, 4))
		mode = tree_resolve(shell->library->tree, shell->arena, folder, &folder);
	*shell->context.cd_may_fail |= mode < 0 || !S_ISDIR(mode);
	return STATUS_TRUE;
}

static enum status run_pwd(struct shell *shell, unused struct command command)
{
	shell_print_line(shell, shell_value(shell, "PWD"));
	return STATUS_TRUE;
}

static bool is_echo_option(const char *word)
{
	return word && word[0] == '-' && word[1] && !word[1 + strspn(word + 1, "neE")];
}

static enum status run_echo(struct shell *shell, struct command command)
{
	bool ends_line = true, has_escapes = false;
	const char *text;

	for (command = command_skip(command, 1); is_echo_option(command_word(command, 0));
	     command = command_skip(command, 1)) {
		ends_line &= !strchr(command.words[0], 'n');
		has_escapes |= !!strchr(command.words[0], 'e');
	}
	text = command_join(shell->arena, command, " ");
	(ends_line ? shell_print_line : shell_print)(shell,
	                                             has_escapes && strchr(text, '\\') ? UNKNOWN_TEXT : text);
	return STATUS_TRUE;
}

/* The escaped text is left unknown, since a unit's template is enough to tell its orderings. */
static enum status run_systemd_escape(struct shell *shell, struct command command)
{
	struct command words = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &words, "--template --suffix", true);
	const char *template = command_option(&options, "--template");

	shell_print_line(shell, template && unit_name_is_template(template) &&
	                                        !command_option(&options, "-u --unescape")
	                                ? unit_name_with_instance(shell->arena, template, UNKNOWN_TEXT)
	                                : UNKNOWN_TEXT);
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
		{"exit return", run_exit},
		{"break continue", run_break},
		{"export local readonly declare typeset", shell_declare},
		{"unset", shell_unset},
		{"read getopts mapfile readarray", shell_read},
		{"let", shell_let},
		{"printf", shell_printf},
		{"alias unalias", shell_alias},
		{"shopt", run_shopt},
		{"set", run_set},
		{"shift", run_shift},
		{"wait", run_wait},
		{"disown", run_disown},
		{"eval", run_eval},
		{". source", run_source},
		{"trap", shell_trap},
		{"exec", run_exec},
		{"command builtin", run_command},
		{"which type hash", shell_which},
		{"cd pushd popd", run_cd},
		{"pwd", run_pwd},
		{"echo", run_echo},
		{"systemd-escape", run_systemd_escape},
		{"dirname basename readlink realpath", shell_path_tool},
	};
	const char *path = without_lookup_mark(command.words[0]);
	const char *name = text_after(path, "/usr/bin/") ?: text_after(path, "/bin/") ?: path;

	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
		if (name_is_listed(name, builtins[i].names)) {
			*ret = builtins[i].run(shell, command);
			return true;
		}
	}
	return false;
}
