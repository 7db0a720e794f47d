#include "cli/options.h"

#include <argp.h>
#include <limits.h>
#include <strings.h>

#include "base/duration.h"
#include "base/text.h"
#include "cli/command.h"
#include "systemd/unit_name.h"

enum key {
	KEY_JSON = 256,
	KEY_FORMAT,
	KEY_PID,
	KEY_UNIT,
	KEY_MIN_AGE,
	KEY_TIMEOUT,
	KEY_EVIDENCE,
	KEY_REDACT,
	KEY_CORE,
	KEY_ROOT,
	KEY_ACCEPT,
	KEY_FAIL_ON,
	KEY_EVENTS,
	KEY_DURATION,
	KEY_PRESERVE_STATUS,
	KEY_LIBC,
	KEY_PROBES,
	KEY_EVIDENCE_DIR,
	KEY_STATE_DIR,
	KEY_JOURNAL,
	KEY_METRICS_LISTEN,
	KEY_METRICS_FILE,
	KEY_OBSERVE,
	KEY_WHY,
	KEY_DEADLINE,
	KEY_END
};

enum {
	WHY = 1 << COMMAND_WHY,
	CHECK = 1 << COMMAND_CHECK,
	RUN = 1 << COMMAND_RUN,
	WATCH = 1 << COMMAND_WATCH,
	AUDIT = 1 << COMMAND_AUDIT,
	REPORT = 1 << COMMAND_REPORT,
	DOCTOR = 1 << COMMAND_DOCTOR
};

struct parse {
	struct options *options;
	bool has_verb;
	bool given[KEY_END];
};

const char *argp_program_version = "hangsnoop " HANGSNOOP_VERSION;

static const char *const command_names[COMMANDS] = {"why",   "check",  "run",   "watch",
                                                    "audit", "report", "doctor"};

static const struct argp_option descriptions[] = {
	{.doc = "What to examine (the whole host unless told):"},
	{"pid", KEY_PID, "PID", .doc = "This process and its descendants; repeatable"},
	{NULL, 'p', .flags = OPTION_ALIAS},
	{"unit", KEY_UNIT, "NAME", .doc = "This systemd unit; repeatable"},
	{"core", KEY_CORE, "FILE", .doc = "why, check: the process in this core file; needs no root"},
	{"root", KEY_ROOT, "DIR",
         .doc = "audit: the unit files and scripts under DIR. With --core: the programs and libraries under "
                "DIR"},
	{"min-age", KEY_MIN_AGE, "T",
         .doc = "How long before a wait is suspected (30s); a proof needs no age"},
	{"timeout", KEY_TIMEOUT, "T", .doc = "Stop examining after T (30s) and report what is known"},
	{"observe", KEY_OBSERVE, "T",
         .doc = "why, run: watch threads that run or poll for up to T (2s; 0 for not at all)"},
	{.doc = "What to report:"},
	{"why", KEY_WHY, .doc = "report: say what each thread waits for, as `why` does"},
	{"json", KEY_JSON, .doc = "Write JSON Lines"},
	{"format", KEY_FORMAT, "FORMAT", .doc = "text, json, dot or html"},
	{"fail-on", KEY_FAIL_ON, "LEVEL",
         .doc = "proven, suspected or risk (the default) sets the exit status"},
	{"accept", KEY_ACCEPT, "FILE",
         .doc = "Sites or fingerprints that set no exit status and raise no alert"},
	{"evidence", KEY_EVIDENCE, "FILE",
         .doc = "why, check, run, report: save what was seen, for `report`"},
	{"redact", KEY_REDACT,
         .doc = "why, check, run, report: leave out arguments, journal lines, host names and other hosts' "
                "addresses"},
	{"metrics-file", KEY_METRICS_FILE, "FILE", .doc = "Write Prometheus metrics to FILE"},
	{.doc = "For run:"},
	{"deadline", KEY_DEADLINE, "T", .doc = "Explain and end COMMAND after T, even if no hang is proven"},
	{.doc = "For watch:"},
	{"events", KEY_EVENTS, .doc = "Print each traced event"},
	{"duration", KEY_DURATION, "T", .doc = "End after T, and end COMMAND too"},
	{"preserve-status", KEY_PRESERVE_STATUS, .doc = "With nothing found, exit as COMMAND did"},
	{"libc", KEY_LIBC, "PATH", .doc = "Also probe this libc, before any process maps it; repeatable"},
	{"probes", KEY_PROBES, "MODE",
         .doc = "all (the default with a scope), auto (host-wide) or off (for run)"},
	{"evidence-dir", KEY_EVIDENCE_DIR, "DIR", .doc = "Save evidence for each finding in DIR"},
	{"state-dir", KEY_STATE_DIR, "DIR", .doc = "Keep open findings in DIR across restarts"},
	{"journal", KEY_JOURNAL, .doc = "Send findings to the journal, with fields"},
	{"metrics-listen", KEY_METRICS_LISTEN, "ADDR:PORT", .doc = "Serve Prometheus metrics"},
	{}};

static const char usage[] = "why [PID|UNIT...]\n"
			    "[check]\n"
			    "why|check --core FILE [--root DIR]\n"
			    "run [--deadline T] -- COMMAND...\n"
			    "watch [-- COMMAND...]\n"
			    "audit [--root DIR]\n"
			    "report FILE|DIR\n"
			    "doctor";
static const char help[] =
	"Says who waits for whom, why it will not end, and what to do.\n\n"
	"  why      what these processes or units wait for; `hangsnoop 4100` is short\n"
	"           for `hangsnoop why 4100`\n"
	"  check    what is stuck now, including hangs older than the tool\n"
	"  run      like `timeout`, but says why the command hung; needs no root\n"
	"  watch    trace, and report hangs as they happen\n"
	"  audit    what is not stuck yet, but can be\n"
	"  report   replay an evidence file, or list a folder of them\n"
	"  doctor   what can and cannot be seen on this host\v"
	"A time T is written like 500ms, 30s, 5min or 1h.\n\n"
	"Exit status: 0 nothing found; 1 only suspected findings or risks; 2 a proven finding; "
	"3 wrong usage, or nothing found while something could not be examined. "
	"run exits as COMMAND did, or with 124 if it has ended COMMAND, 125 if it has failed itself, and 126 "
	"or 127 if COMMAND cannot be run.";

static int commands_taking(enum key key)
{
	switch (key) {
	case KEY_JSON:
		return WHY | CHECK | RUN | WATCH | AUDIT | REPORT | DOCTOR;
	case KEY_PID:
	case KEY_UNIT:
		return WHY | CHECK | WATCH | AUDIT | DOCTOR;
	case KEY_TIMEOUT:
		return WHY | CHECK | RUN | WATCH | AUDIT | DOCTOR;
	case KEY_ACCEPT:
	case KEY_FAIL_ON:
		return WHY | CHECK | RUN | WATCH | AUDIT | REPORT;
	case KEY_METRICS_FILE:
		return WHY | CHECK | WATCH | AUDIT | REPORT;
	case KEY_FORMAT:
		return WHY | CHECK | RUN | AUDIT | REPORT;
	case KEY_MIN_AGE:
		return WHY | CHECK | RUN | WATCH | REPORT;
	case KEY_LIBC:
		return WHY | CHECK | WATCH | DOCTOR;
	case KEY_PROBES:
		return WHY | CHECK | RUN | WATCH | DOCTOR;
	case KEY_EVIDENCE:
	case KEY_REDACT:
		return WHY | CHECK | RUN | REPORT;
	case KEY_OBSERVE:
		return WHY | RUN;
	case KEY_DEADLINE:
		return RUN;
	case KEY_WHY:
		return REPORT;
	case KEY_CORE:
		return WHY | CHECK;
	case KEY_ROOT:
		return WHY | CHECK | AUDIT;
	default:
		return WATCH;
	}
}

static const char *key_name(int key)
{
	const struct argp_option *description = descriptions;

	while (description->key != key)
		description++;
	return description->name;
}

static void refuse(struct argp_state *state, int key, const char *value, const char *wanted)
{
	struct parse *parse = state->input;

	argp_error(state, "--%s needs %s, not '%s'", key_name(key), wanted,
	           text_printable(&parse->options->arena, value));
}

static int choose(struct argp_state *state, int key, const char *value, const char *const *names, int count)
{
	struct arena *arena = &((struct parse *)state->input)->options->arena;
	string_vec choices = {(const char **)names, count, count};

	for (int i = 0; i < count; i++)
		if (strcasecmp(value, names[i]) == 0)
			return i;
	if (!key)
		argp_error(state, "'%s' is not a command: use one of %s", text_printable(arena, value),
		           text_join(arena, &choices, ", "));
	refuse(state, key, value, arena_printf(arena, "one of %s", text_join(arena, &choices, ", ")));
	return 0;
}

static nsec_t parse_time(struct argp_state *state, int key, const char *value)
{
	nsec_t duration = 0;

	if (!duration_parse(value, AS_TYPED, &duration) || duration > 3650 * DAY ||
	    (!duration && key != KEY_MIN_AGE && key != KEY_OBSERVE && key != KEY_DEADLINE))
		refuse(state, key, value, "a duration such as 500ms, 30s, 5min or 1h");
	return duration;
}

static int parse_pid(struct argp_state *state, const char *value)
{
	char *end;
	long pid = strtol(value, &end, 10);

	if (end[strspn(end, " ")] || pid < 1 || pid > INT_MAX)
		refuse(state, KEY_PID, value, "a process id (repeat the option for each)");
	return (int)pid;
}

static bool has_unit_suffix(const char *word)
{
	return text_in(strrchr(word, '.'), ".service", ".socket", ".timer", ".target", ".mount", ".automount",
	               ".swap", ".path", ".scope", ".slice", ".device");
}

static bool can_name_unit(const char *word)
{
	return *word && strlen(word) <= LONGEST_UNIT_NAME && !strpbrk(word, "/ *?\n");
}

static const char *parse_unit(struct argp_state *state, struct arena *arena, const char *value)
{
	if (!can_name_unit(value))
		refuse(state, KEY_UNIT, value, "a unit's name, such as nginx.service");
	return has_unit_suffix(value) ? value : arena_printf(arena, "%s.service", value);
}

static void parse_target(struct argp_state *state, struct options *options, const char *word)
{
	struct arena *arena = &options->arena;
	long pid = strtol(word, NULL, 10);

	if (text_is_number(word) && pid >= 1 && pid <= INT_MAX)
		vec_push(arena, &options->settings.pids, (int)pid);
	else if (!text_is_number(word) && can_name_unit(word))
		vec_push(arena, &options->settings.units, parse_unit(state, arena, word));
	else
		argp_error(state, "'%s' is neither a process id nor a unit's name, such as nginx.service%s",
		           text_printable(arena, word),
		           strchr(word, '/') ? ": for a core file, use --core FILE" : "");
}

static void parse_argument(struct argp_state *state, struct parse *parse, char *argument)
{
	struct options *options = parse->options;
	bool quoted = state->quoted && state->next > state->quoted;

	if (!parse->has_verb && !quoted && (text_is_number(argument) || has_unit_suffix(argument))) {
		options->verb = COMMAND_WHY;
		parse->has_verb = true;
	}
	if (!parse->has_verb && !quoted) {
		options->verb = choose(state, 0, argument, command_names, COMMANDS);
		parse->has_verb = true;
		if (options->verb == COMMAND_RUN)
			argp_err_exit_status = EXIT_RUN_FAILED;
	} else if (options->verb == COMMAND_WHY && !quoted) {
		parse_target(state, options, argument);
	} else if (options->verb == COMMAND_RUN || (options->verb == COMMAND_WATCH && quoted)) {
		options->command = &state->argv[state->next - 1];
		state->next = state->argc;
	} else if (options->verb == COMMAND_REPORT && !options->report_file) {
		options->report_file = argument;
	} else {
		argp_error(state,
		           "unexpected '%s': ask about a process with `why PID` or --pid, or run one with "
		           "`run -- COMMAND`",
		           text_printable(&options->arena, argument));
	}
}

static void finish_run(const struct parse *parse)
{
	struct options *options = parse->options;

	options->report.to_stderr = true;
	options->settings.needs_no_root = true;
	if (!parse->given[KEY_PROBES])
		options->settings.probes = PROBES_OFF;
	if (!parse->given[KEY_FAIL_ON])
		options->report.fail_on = CERTAINTY_PROVEN;
}

static void finish(struct argp_state *state, const struct parse *parse)
{
	struct options *options = parse->options;

	for (int key = KEY_JSON; key < KEY_END; key++)
		if (parse->given[key] && !(commands_taking(key) & 1 << options->verb))
			argp_error(state, "--%s does not go with %s", key_name(key),
			           command_names[options->verb]);
	if (options->root && options->verb != COMMAND_AUDIT && !options->core_file)
		argp_error(state, "--root does not go with %s, unless it reads a core file: add --core FILE",
		           command_names[options->verb]);
	if (options->core_file && settings_are_scoped(&options->settings))
		argp_error(state, "--core does not go with a pid or a unit: a core file holds one process");
	if (options->verb == COMMAND_REPORT && !options->report_file)
		argp_error(state, "report needs an evidence file, as saved by `check --evidence FILE`, or a "
		                  "folder of them");
	if (options->preserve_status && !options->command)
		argp_error(state, "--preserve-status needs a command: watch --preserve-status -- COMMAND");
	if (options->verb == COMMAND_RUN && !options->command)
		argp_error(state, "run needs a command: run --deadline 10min -- make test");
	options->report.command = command_names[options->verb];
	options->report.continuous = options->verb == COMMAND_WATCH;
	options->settings.own_children = options->command;
	options->has_min_age = parse->given[KEY_MIN_AGE];
	if (!parse->given[KEY_PROBES])
		options->settings.probes = settings_are_scoped(&options->settings) ? PROBES_ALL : PROBES_AUTO;
	if (options->verb == COMMAND_RUN)
		finish_run(parse);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	static const char *const formats[] = {"text", "json", "dot", "html"}, *const modes[] = {"all", "auto",
	                                                                                        "off"};
	struct parse *parse = state->input;
	struct options *options = parse->options;
	struct settings *settings = &options->settings;
	struct report_settings *report = &options->report;
	const char **const texts[KEY_END] = {
		[KEY_EVIDENCE] = &options->evidence_file,
		[KEY_CORE] = &options->core_file,
		[KEY_ROOT] = &options->root,
		[KEY_ACCEPT] = &report->accept_file,
		[KEY_EVIDENCE_DIR] = &report->evidence_dir,
		[KEY_STATE_DIR] = &report->state_dir,
		[KEY_METRICS_FILE] = &report->metrics_file,
		[KEY_METRICS_LISTEN] = &report->metrics_listen,
	};
	bool *const switches[KEY_END] = {
		[KEY_REDACT] = &options->redact,
		[KEY_EVENTS] = &settings->all_events,
		[KEY_PRESERVE_STATUS] = &options->preserve_status,
		[KEY_JOURNAL] = &report->journal,
		[KEY_WHY] = &options->why,
	};
	nsec_t *const times[KEY_END] = {
		[KEY_MIN_AGE] = &settings->min_age,  [KEY_TIMEOUT] = &settings->timeout,
		[KEY_OBSERVE] = &settings->observe,  [KEY_DURATION] = &options->duration,
		[KEY_DEADLINE] = &options->deadline,
	};

	if (key == 'p')
		key = KEY_PID;
	if (key == ARGP_KEY_ARG)
		parse_argument(state, parse, value);
	else if (key == ARGP_KEY_END)
		finish(state, parse);
	else if (key < KEY_JSON || key >= KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (switches[key])
		*switches[key] = true;
	else if (key == KEY_JSON)
		report->format = FORMAT_JSON;
	else if (!*value)
		refuse(state, key, value, "a value");
	else if (texts[key])
		*texts[key] = value;
	else if (key == KEY_FORMAT)
		report->format = choose(state, key, value, formats, ARRAY_SIZE(formats));
	else if (key == KEY_PROBES)
		settings->probes = choose(state, key, value, modes, ARRAY_SIZE(modes));
	else if (key == KEY_FAIL_ON)
		report->fail_on = choose(state, key, value, certainty_names, CERTAINTIES);
	else if (key == KEY_PID)
		vec_push(&options->arena, &settings->pids, parse_pid(state, value));
	else if (key == KEY_UNIT)
		vec_push(&options->arena, &settings->units, parse_unit(state, &options->arena, value));
	else if (key == KEY_LIBC)
		vec_push(&options->arena, &settings->libcs, value);
	else
		*times[key] = parse_time(state, key, value);
	if (key >= KEY_JSON && key < KEY_END)
		parse->given[key] = true;
	return 0;
}

void options_parse(int argc, char **argv, struct options *options)
{
	static const struct argp parser = {descriptions, parse_option, usage, help, NULL, NULL, NULL};
	struct parse parse = {.options = options};

	options->verb = COMMAND_CHECK;
	options->settings.observe = 2 * SECOND;
	options->settings.min_age = 30 * SECOND;
	options->settings.timeout = 30 * SECOND;
	argp_err_exit_status = EXIT_UNKNOWN;
	/* argp exits by itself on a wrong option, so any other failure is for lack of memory. Going on
	 * without the options would check the whole host. */
	if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &parse) != 0)
		out_of_memory();
}
