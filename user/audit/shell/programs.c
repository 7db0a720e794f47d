/* Programs that run another: shells, and wrappers such as sudo and timeout. */
#include "audit/shell/shell.h"
#include "base/duration.h"
#include "base/text.h"
#include "model/shell_name.h"
#include "systemd/unit_name.h"

static const struct wrapper {
	const char *names;
	const char *with_value; /* its options that take a value */
	size_t operands;        /* how many operands come before the command */
	const char *script;     /* its options whose value is shell text */
	const char *detaching;  /* its options that make it return at once */
	bool permutes;          /* its options may follow its operands */
	bool only_scripts;      /* it runs only the text of a `script` option, never its operands */
} wrappers[] = {
	{"sudo doas", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir",
         .detaching = "-b --background"},
	{"env", .with_value = "-u -C -S --unset --chdir --split-string", .script = "-S --split-string"},
	{"timeout", "-s -k --signal --kill-after", .operands = 1},
	{"flock", "-w -E -c --timeout --wait --conflict-exit-code --command", 1, .script = "-c --command"},
	{"nice", .with_value = "-n --adjustment"},
	{"ionice", .with_value = "-c -n --class --classdata"},
	{"chrt taskset", "", .operands = 1},
	{"stdbuf", .with_value = "-i -o -e"},
	{"time", .with_value = "-f -o --format --output"},
	{"setsid", "", .detaching = "-f --fork"},
	{"nohup busybox chronic eatmydata unbuffer command builtin", .with_value = ""},
	{"setpriv", .with_value = "--reuid --regid --groups --inh-caps --ambient-caps --bounding-set"},
	{"systemd-cat", .with_value = "-t -p --identifier --priority"},
	{"systemd-inhibit", .with_value = "--what --who --why --mode"},
	{"runuser", "-c -s -u -g -G -w --command --shell --user --group", .script = "-c --command",
         .permutes = true},
	{"su", "-c -s -g -G -w --command --shell --group", .script = "-c --command", .permutes = true,
         .only_scripts = true},
	{"script", "-c -B -E -I -O -T -m -o --command", .script = "-c --command", .permutes = true,
         .only_scripts = true},
	{"xargs", .with_value = "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter --arg-file"},
};

static void run_inline(struct shell *shell, const char *text, struct command command)
{
	shell->context.line_is_fixed = true;
	if (text_is(text, UNKNOWN_TEXT))
		shell_gap(shell, NULL, "the commands given to a shell cannot be worked out");
	else
		shell_run_text_as_process(shell, text, command);
}

static void limit_time(struct shell *shell, const char *duration)
{
	/* If the duration cannot be parsed, this stands for a limit of unknown length. */
	nsec_t limit = DURATION_INFINITE;

	duration_parse(duration, IN_UNIT_FILE, &limit);
	if (limit && (!shell->context.timeout || limit < shell->context.timeout))
		shell->context.timeout = limit;
}

static struct command with_unknown_input(struct shell *shell, struct command command, const char *placeholder)
{
	string_vec words = {};

	for (size_t i = 0; i < command.count; i++) {
		const char *word = command.words[i], *at = placeholder ? strstr(word, placeholder) : NULL;

		vec_push(shell->arena, &words,
		         at ? arena_printf(shell->arena, "%.*s" UNKNOWN_TEXT "%s", (int)(at - word), word,
		                           at + strlen(placeholder))
		            : word);
	}
	if (!placeholder && words.count)
		vec_push(shell->arena, &words, UNKNOWN_TEXT);
	return (struct command){words.items, .count = words.count};
}

static void run_wrapper(struct shell *shell, const struct wrapper *wrapper, struct command command)
{
	const char *name = path_name(command.words[0]), *script;
	struct command inner = command_skip(command, 1);
	command_option_vec options =
		command_take_options(shell->arena, &inner, wrapper->with_value, wrapper->permutes);

	if (text_is(name, "timeout") && inner.count)
		limit_time(shell, inner.words[0]);
	inner = command_skip(inner, wrapper->operands);
	script = command_option(&options, wrapper->script ?: "");
	if (inner.count && name_is_listed(inner.words[0], wrapper->script ?: ""))
		script = command_word(inner, 1);
	shell->context.detached |= command_option(&options, wrapper->detaching ?: "") != NULL;
	for (; inner.count && inner.words[0][shell_name_length(inner.words[0])] == '=';
	     inner = command_skip(inner, 1))
		shell_assign(shell, inner.words[0], true);
	if (text_is(name, "xargs"))
		inner = with_unknown_input(shell, inner, command_option(&options, "-I"));
	if (script)
		run_inline(shell, script, (struct command){command.words, .count = 1});
	else if (inner.count && !wrapper->only_scripts)
		shell_run_program(shell, inner);
}

/* A shell also takes options such as +e, which turn a setting off. Those are dropped. */
static command_option_vec take_shell_options(struct arena *arena, struct command *command)
{
	command_option_vec all = {};

	for (;;) {
		command_option_vec options = command_take_options(arena, command, "-o -O --rcfile", false);

		vec_foreach(option, &options)
			vec_push(arena, &all, *option);
		if (!text_after(command_word(*command, 0), "+"))
			return all;
		*command = command_skip(*command, strpbrk(command->words[0], "oO") ? 2 : 1);
	}
}

static void run_shell(struct shell *shell, struct command command)
{
	struct command rest = command_skip(command, 1), itself = {command.words, .count = 1};
	command_option_vec options = take_shell_options(shell->arena, &rest);

	if (command_option(&options, "-n --version"))
		return;
	if (command_option(&options, "-c")) {
		run_inline(shell, command_word(rest, 0) ?: "",
		           rest.count > 1 ? command_skip(rest, 1) : itself);
	} else if (rest.count && !command_option(&options, "-s")) {
		shell_run_file(shell, rest, SCRIPT_INTERPRETED);
	} else if (command.input) {
		if (!shell->context.line_is_fixed)
			shell->context.place.line = command.input_line;
		shell_run_text_as_process(shell, command.input, itself);
	} else if (shell->context.in_script) {
		shell_gap(shell, NULL, "a shell reads commands from its input");
	}
}

static void glance_at_code(struct shell *shell, const char *code)
{
	if (text_asks_for_jobs(code))
		shell_gap(shell, NULL, "code that is not shell seems to start or stop units");
}

static void run_interpreter(struct shell *shell, struct command command)
{
	struct command rest = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &rest, "-c -e -E -m -W -X -I", false);
	const char *code = command_option(&options, "-c -e") ?: rest.count ? NULL : command.input;

	if (code)
		glance_at_code(shell, code);
	else if (rest.count && !command_option(&options, "-m"))
		shell_run_file(shell, rest, SCRIPT_FOREIGN);
}

static void run_awk(struct shell *shell, struct command command)
{
	const char *code = command_join(shell->arena, command, " ");

	if (strstr(code, "system(") || strchr(code, '|'))
		glance_at_code(shell, code);
}

static void run_parts(struct shell *shell, struct command command)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	struct command rest = command_skip(command, 1);
	command_option_vec options =
		command_take_options(shell->arena, &rest, "-a -u --arg --umask --regex", true);
	const char *words[] = {arena_printf(shell->arena, "%s/*", command_word(rest, 0) ?: UNKNOWN_TEXT),
	                       command_option(&options, "-a --arg")};
	string_vec parts = shell_glob(shell, (string_vec){words, 1, 1});

	if (command_option(&options, "--list --test"))
		return;
	vec_foreach(part, &parts) {
		words[0] = *part;
		if (!text_is_known(*part) || !path_name(*part)[strspn(path_name(*part), allowed)] ||
		    command_option(&options, "--regex"))
			shell_run_file(shell, (struct command){words, .count = words[1] ? 2 : 1},
			               SCRIPT_EXECUTED);
	}
}

static void run_find(struct shell *shell, struct command command)
{
	for (; command.count; command = command_skip(command, 1)) {
		struct command inner = command_skip(command, 1);
		size_t length = 0;

		if (!text_in(command.words[0], "-exec", "-execdir"))
			continue;
		while (length < inner.count && !text_in(inner.words[length], ";", "+"))
			length++;
		inner.count = length;
		if (length)
			shell_run_program(shell, with_unknown_input(shell, inner, "{}"));
		command = command_skip(command, length);
	}
}

static void run_notify(struct shell *shell, struct command command)
{
	struct command fields = command_skip(command, 1);
	command_option_vec options =
		command_take_options(shell->arena, &fields, "--status --uid --fd --fdname", true);
	const char *lines = arena_printf(shell->arena, "\n%s\n", command_join(shell->arena, fields, "\n"));

	if (shell_awaits_ready(shell) &&
	    (command_option(&options, "--ready --read --rea") || strstr(lines, "\nREADY=1\n")))
		shell->ready = true;
}

static void run_by_name(struct shell *shell, struct command command)
{
	const char *name = path_name(command.words[0]);

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
		if (name_is_listed(name, wrappers[i].names)) {
			run_wrapper(shell, &wrappers[i], command);
			return;
		}
	}
	if (name_is_bourne_shell(name))
		run_shell(shell, command);
	else if (text_after(name, "python") || text_in(name, "perl", "ruby", "node", "php"))
		run_interpreter(shell, command);
	else if (text_in(name, "awk", "gawk", "mawk"))
		run_awk(shell, command);
	else if (text_is(name, "find"))
		run_find(shell, command);
	else if (text_is(name, "run-parts"))
		run_parts(shell, command);
	else if (text_is(name, "systemd-notify"))
		run_notify(shell, command);
	else if (!shell_run_job_request(shell, command))
		shell_run_file(shell, command, SCRIPT_EXECUTED);
}

void shell_run_program(struct shell *shell, struct command command)
{
	struct shell_context outer = shell->context;
	size_t mark = shell->variables.trail.count;

	shell_print(shell, command_prints_assignments(shell, command) ? UNKNOWN_ASSIGNMENTS : UNKNOWN_TEXT);
	shell->context.output = NULL;
	shell->context.cd_may_fail = NULL;
	shell->depth++;
	if (shell_spend(shell, 8 + command.count))
		run_by_name(shell, command);
	shell->depth--;
	shell->context = outer;
	variables_undo(&shell->variables, mark);
}
