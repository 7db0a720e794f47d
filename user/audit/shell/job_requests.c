/* Recognises the programs that ask systemd for a job, such as systemctl, and records their calls. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	MOST_CALLS_OF_A_UNIT = 10000
};

/* getopt_long() takes any prefix that is not ambiguous. */
static const char no_block[] = "--no-block --no-bloc --no-blo --no-bl --no-b";

static const struct verb {
	const char *names;
	enum request request;
	bool only_if_active;
	bool needs_now;
} verbs[] = {
	{"start isolate", .request = REQUEST_START},
	{"stop condstop", .request = REQUEST_STOP},
	{"restart", .request = REQUEST_RESTART},
	{"reload", .request = REQUEST_RELOAD},
	{"reload-or-restart", .request = REQUEST_RELOAD_OR_RESTART},
	{"try-restart condrestart", REQUEST_RESTART, .only_if_active = true},
	{"try-reload-or-restart reload-or-try-restart force-reload condreload", REQUEST_RELOAD_OR_RESTART,
         .only_if_active = true},
	{"enable reenable", REQUEST_START, .needs_now = true},
	{"disable mask", REQUEST_STOP, .needs_now = true},
};

static const struct verb *find_verb(const char *word)
{
	for (size_t i = 0; word && i < ARRAY_SIZE(verbs); i++)
		if (name_is_listed(word, verbs[i].names))
			return &verbs[i];
	return NULL;
}

bool shell_word_is_job_verb(const char *word)
{
	return find_verb(word) && !find_verb(word)->needs_now;
}

bool program_asks_for_jobs(const char *name)
{
	return text_in(name, "systemctl", "deb-systemd-invoke", "service", "invoke-rc.d");
}

bool text_asks_for_jobs(const char *text)
{
	if (strstr(text, "StartUnit") || strstr(text, "RestartUnit"))
		return true;
	return (strstr(text, "systemctl") || strstr(text, "invoke-rc.d")) &&
	       (strstr(text, "start") || strstr(text, "reload") || strstr(text, "stop"));
}

static void add_call(struct shell *shell, struct job_call call, const char *argument)
{
	struct arena *arena = shell->library->tree->arena;

	if (shell->unit->calls.count == MOST_CALLS_OF_A_UNIT || !shell_spend(shell, 8)) {
		shell_spend(shell, shell->most_steps + 1);
		return;
	}
	call.caller = shell->unit;
	call.exec = shell->exec;
	call.place = shell->context.place;
	call.timeout = shell->context.timeout;
	call.waits &= shell_holds_job(shell);
	call.tool = arena_strdup(arena, call.tool);
	call.verb = arena_strdup(arena, call.verb);
	call.argument = arena_strdup(arena, argument);
	vec_push(arena, &shell->unit->calls, call);
}

/* Whether the name is made from a value that code which was not seen may have replaced. */
static bool is_doubtful(struct shell *shell, const char *unit)
{
	vec_foreach(value, &shell->context.doubtful)
		if (**value && shell_spend(shell, 1) &&
		    (strstr(unit, *value) || name_is_listed(unit, *value)))
			return true;
	return false;
}

static void add_calls(struct shell *shell, struct job_call call, struct command units)
{
	const struct verb *verb = find_verb(call.verb);

	call.request = verb->request;
	call.only_if_active = verb->only_if_active;
	/* A missing or garbled unit name comes from an expansion that we got wrong, so treat it as unknown.
	 */
	if (!units.count)
		add_call(shell, call, UNKNOWN_TEXT);
	for (size_t i = 0; i < units.count; i++) {
		const char *unit = units.words[i];
		bool is_garbled = !*unit || (unit[0] != '/' && strpbrk(unit, " \t\n,{}$"));

		if (!is_garbled)
			add_call(shell, call, unit);
		if (is_garbled || is_doubtful(shell, unit))
			add_call(shell, call, UNKNOWN_TEXT);
	}
}

/* Some verbs make no job, and yet wait for jobs: by themselves, or in a loop that asks until the answer
 * changes. */
static void run_query(struct shell *shell, struct job_call call, struct command units, bool has_wait_option)
{
	call.polls = !has_wait_option || text_is(call.verb, "is-active");
	call.waits = true;
	if (call.polls && !shell->context.polling)
		return;
	if (text_is(call.verb, "is-system-running")) {
		call.request = REQUEST_END_OF_BOOT;
		add_call(shell, call, "default.target");
		return;
	}
	for (size_t i = 0; i < units.count; i++)
		add_call(shell, call, units.words[i]);
}

static bool is_offline(struct shell *shell)
{
	return variable_find(&shell->variables, "SYSTEMD_OFFLINE")->now.exported &&
	       text_in(shell_value(shell, "SYSTEMD_OFFLINE"), "1", "yes", "true");
}

/* Whether a word that is no job verb may yet lead to a job. `words` begins with it, and `after_unknown` says
 * that unknown words stood before it, one of which may be the real verb. */
static bool may_hide_job(struct command words, bool after_unknown)
{
	static const char other_verbs[] =
		"cat help clean freeze thaw set-property bind mount-image preset preset-all unmask link "
		"revert add-wants add-requires edit get-default set-default cancel show-environment "
		"set-environment unset-environment import-environment daemon-reexec log-level log-target "
		"service-log-level service-log-target service-watchdogs whoami default rescue emergency "
		"halt poweroff reboot kexec soft-reboot exit switch-root sleep suspend hibernate "
		"hybrid-sleep suspend-then-hibernate";
	const char *verb = command_word(words, 0);

	if (text_in(verb, "status", "show", "daemon-reload", "reset-failed", "kill") ||
	    text_after(verb, "is-") || text_after(verb, "list-"))
		return false;
	/* It may be a new verb, or the value of a new option. But if the verb is empty, or a unit has moved
	 * into the place of one that expanded to nothing, systemctl only fails. */
	return after_unknown ||
	       (words.count > 1 && *verb && !unit_name_type(verb) && !name_is_listed(verb, other_verbs));
}

static void run_systemctl(struct shell *shell, struct command command)
{
	static const char with_value[] =
		"-t -p -P -s -H -M -n -o --type --property --signal --host "
		"--machine --lines --output --state --job-mode "
		"--root --image --kill-who --kill-whom --preset-mode --what "
		"--timestamp --message --check-inhibitors --legend --when --drop-in "
		"--boot-loader-menu --boot-loader-entry --reboot-argument --image-policy "
		"--kill-value";
	struct job_call call = {.tool = path_name(command.words[0])};
	struct command words = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &words, with_value, true);
	const char *mode = command_option(&options, "--job-mode"),
		   *machine = command_option(&options, "-M --machine");
	size_t position = 0;

	if (command_option(&options,
	                   "--user --global -H --host --root --image --dry-run -h --help --version") ||
	    (machine && !text_is(machine, ".host")) || is_offline(shell))
		return;
	call.waits = !command_option(&options, no_block);
	call.unordered =
		text_is(mode, "ignore-dependencies") || command_option(&options, "--ignore-dependencies");
	call.alone = call.unordered || text_is(mode, "ignore-requirements");
	/* Unknown words before the verb are assumed to be options. */
	while (position < words.count && !text_is_known(words.words[position]))
		position++;
	call.verb = command_word(words, position);
	if (find_verb(call.verb) && (!find_verb(call.verb)->needs_now || command_option(&options, "--now")))
		add_calls(shell, call, command_skip(words, position + 1));
	else if (text_in(call.verb, "is-system-running", "is-active"))
		run_query(shell, call, command_skip(words, position + 1), command_option(&options, "--wait"));
	else if (call.waits && !find_verb(call.verb) &&
	         may_hide_job(command_skip(words, position), position > 0))
		shell_gap(shell, NULL, "what systemctl is asked to do cannot be worked out");
}

/* service NAME VERB, invoke-rc.d NAME VERB and /etc/init.d/NAME VERB all end in systemctl. During boot and
 * shutdown they add --no-block to a reload. */
static void run_service(struct shell *shell, const char *tool, const char *name, const char *verb)
{
	struct job_call call = {
		.tool = tool, .verb = text_is(verb, "--full-restart") ? "restart" : verb, .waits = true};

	if (!name || !verb)
		return;
	if (text_ends(name, ".sh"))
		name = arena_strndup(shell->arena, name, strlen(name) - strlen(".sh"));
	if (shell_word_is_job_verb(call.verb))
		call.safe_at_boot =
			text_is(verb, "reload") ||
			script_ignores_dependencies(shell, text_is(tool, "init.d") ? "service" : tool);
	/* Unlike systemctl's verb of that name, theirs restarts a unit that is down. */
	if (text_is(verb, "force-reload") && !text_is(tool, "init.d")) {
		call.request = REQUEST_RELOAD_OR_RESTART;
		add_call(shell, call, *name ? name : UNKNOWN_TEXT);
	} else if (shell_word_is_job_verb(call.verb))
		add_calls(shell, call, (struct command){&name, .count = 1});
	else if (!text_is_known(verb))
		shell_gap(shell, NULL,
		          arena_printf(shell->arena, "what %s is asked to do cannot be worked out", tool));
}

static void run_systemd_run(struct shell *shell, struct command command)
{
	static const char with_value[] =
		"-u -p -E -H -M --unit --property --setenv --host --machine --description --slice --uid "
		"--gid --nice --service-type --working-directory --on-active --on-boot --on-startup "
		"--on-calendar --on-unit-active --on-unit-inactive --timer-property --path-property "
		"--socket-property";
	struct arena *arena = shell->library->tree->arena;
	struct job_call call = {.tool = "systemd-run", .verb = "", .request = REQUEST_START};
	struct command inner = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &inner, with_value, false);
	bool oneshot = text_is(command_option(&options, "--service-type"), "oneshot");
	bool scope = command_option(&options, "--scope");

	if (command_option(&options, "--user -H --host -M --machine") || !inner.count)
		return;
	call.waits = !command_option(&options, no_block);
	vec_push(arena, &call.transient, "Description=");
	vec_foreach(option, &options) {
		if (text_in(option->name, "-p", "--property")) {
			vec_push(arena, &call.transient, arena_strdup(arena, option->value));
			oneshot |= text_is(option->value, "Type=oneshot");
		} else if (text_in(option->name, "-E", "--setenv")) {
			shell_assign(shell, option->value, true);
		}
		call.waits &= !text_after(option->name, "--on-");
	}
	if (!scope)
		add_call(shell, call, command_option(&options, "-u --unit") ?: "run-transient");
	shell->context.detached |=
		!scope && !(call.waits && (oneshot || command_option(&options, "--wait -P --pipe -t --pty")));
	shell_run_program(shell, inner);
}

bool shell_run_job_request(struct shell *shell, struct command command)
{
	const char *name = path_name(command.words[0]);
	struct command rest = command_skip(command, 1);

	if (text_in(name, "systemctl", "deb-systemd-invoke")) {
		run_systemctl(shell, command);
	} else if (text_is(name, "systemd-run")) {
		run_systemd_run(shell, command);
	} else if (text_in(name, "service", "invoke-rc.d")) {
		command_take_options(shell->arena, &rest, "", false);
		run_service(shell, name, command_word(rest, 0), command_word(rest, 1));
	} else if (text_after(command.words[0], "/etc/init.d/") == name && shell->context.in_script &&
	           !text_is(unit_name_prefix(shell->arena, shell->unit->name), name)) {
		run_service(shell, "init.d", name, command_word(rest, 0));
	} else {
		return false;
	}
	return true;
}
