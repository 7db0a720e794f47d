/* An abstract interpreter for shell: it follows a unit's command through its scripts to the jobs that it asks
 * for. Nothing is run. Where a condition cannot be decided from the text, both branches are followed. */
#pragma once

#include "audit/model.h"
#include "audit/shell/shell_syntax.h"
#include "audit/shell/shell_variables.h"
#include "audit/units/tree.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	SCRIPT_LIMIT = 1 << 20,
	/* For the exact try at one Exec line, and for the coarse one. A step is a command, or a piece of a
	 * word. */
	SHELL_EXACT_STEPS = 500000,
	SHELL_COARSE_STEPS = 1500000,
	SHELL_DEEPEST_RUN = 400,
};

enum status {
	STATUS_TRUE,
	STATUS_FALSE,
	STATUS_UNKNOWN
};

enum jump {
	JUMP_CONTINUE,
	JUMP_BREAK,
	JUMP_RETURN,
	JUMPS
};

/* The unknown output of a program that prints only NAME=value, which is therefore safe to evaluate. */
#define UNKNOWN_ASSIGNMENTS UNKNOWN_TEXT "\x03"

/* Starts the answer of a look-up that may find nothing, such as `which NAME`. The answer is partly unknown,
 * so it decides no condition. Where it is used to name a file, it is taken to be the text after this mark. */
#define LOOKUP_MARK "\x05" UNKNOWN_TEXT "/"

/* What all the commands of one audit share. */
struct script_library {
	struct tree *tree;
	struct table scripts;                  /* by resolved path */
	const string_vec *default_assignments; /* DefaultEnvironment= */
	struct table *default_environment;     /* made from those when first needed */
	struct table environment_files;        /* resolved path -> struct environment_file */
};

/* A command's words, with those that are already dealt with dropped from the front. */
struct command {
	const char **words;
	size_t count;
	const char *input; /* its here-document, or NULL */
	int input_line;
};

/* The state that a command inherits from the commands around it. It is restored when the command ends. */
struct shell_context {
	struct place place;
	bool line_is_fixed; /* the code came from an argument, so `place` keeps the line of that argument */
	bool in_script;
	bool packaged;          /* the script is the distribution's, and its gaps set no exit status */
	bool detached;          /* the unit's job does not wait for this command */
	bool polling;           /* a loop repeats this command until its answer changes */
	bool piped;             /* another command reads its output until end of file */
	bool reads_assignments; /* its input is UNKNOWN_ASSIGNMENTS */
	nsec_t timeout;
	string_vec doubtful; /* the values in its words that code which was not seen may have replaced */
	string_vec *output;  /* collects what it prints, for $(...) */
	/* If not NULL, `cd` is taken to succeed, and sets this if the tree lacks the folder. */
	bool *cd_may_fail;
};

struct call_range {
	size_t first;
	size_t end;
	const char *pid;
	bool waited_for;
};

struct trap {
	const char *text;
	const char *event;
	struct place place;
	struct variable *in_force; /* a variable, since branches can differ in it */
	bool may_run;
};

/* What a subshell or a new shell has of its own. */
struct shell_process {
	VEC(struct call_range) jobs; /* for each `&`, the calls that it made */
	VEC(struct trap) traps;
	struct landing *landings[JUMPS]; /* where each jump would lead, or NULL */
	bool may_have_exited;
	bool exited_ready; /* a path has sent READY=1 and then exited */
	struct {
		bool expands_aliases;
		bool keeps_last_of_pipe; /* bash's lastpipe */
		bool ignores_case;       /* nocasematch */
	} options;
};

struct choice {
	const void *subject; /* what is chosen about, such as a variable */
	size_t count;
	size_t index;
};

typedef VEC(struct choice) choice_vec;
typedef VEC(struct variable_change) saved_variable_vec;

struct shell {
	struct arena *arena; /* lasts for one Exec line */
	struct script_library *library;
	struct audit_unit *unit;
	const struct exec_line *exec;
	struct variables variables;
	struct shell_context context;
	struct shell_process process;
	saved_variable_vec *locals; /* of the running function */
	choice_vec *choices;        /* which of its possible values each variable has in this expansion */
	/* Paths whose existence the script tests, and which may therefore be missing. */
	struct table tested_paths;
	struct table programs;         /* those that have been searched for in $PATH */
	struct table assignment_files; /* paths to which UNKNOWN_ASSIGNMENTS have been written */
	/* A name's definitions are the values of a variable, since they too can differ between branches. */
	struct table functions; /* name -> struct variable, whose values are keys of `bodies` */
	struct table bodies;
	struct table aliases;  /* name -> struct variable */
	string_vec doubtful;   /* collects `context.doubtful` while words are expanded */
	bool coarse;           /* a variable with several possible values counts as unknown */
	bool jumped;           /* this path has left by exit, return, break or continue */
	bool ready;            /* the script has sent READY=1, so the start job is done */
	bool may_ask_for_jobs; /* a script that was entered may ask for jobs in a part that was not reached */
	size_t steps;
	size_t most_steps;
	uint64_t scripts_digest; /* of the text of all that it has entered so far */
	int depth;
};

/* exec_line.c: follows each of the unit's commands, and adds the calls and gaps that it finds to the unit. */
void unit_follow_commands(struct script_library *library, struct audit_unit *unit);

/* environment.c: what the unit's commands inherit. The shell's arena holds the result. */
struct environment environment_read(struct shell *shell);

/* shell_run.c */
enum status shell_run(struct shell *shell, const struct shell_node *node);
enum status shell_run_subshell(struct shell *shell, const struct shell_node *node);
/* Ends a subshell or a shell that began in the state `outer`: runs its traps, and undoes its changes. */
void shell_leave_process(struct shell *shell, const struct shell *outer);
/* Charges steps to the work budget. Returns false from the time that a limit is reached. */
bool shell_spend(struct shell *shell, size_t steps);
/* Adds a gap for something at the current place that cannot be examined, but only if the unit's
 * job is waiting for it. */
void shell_gap(struct shell *shell, const char *subject, const char *detail);
/* The same with a remedy of its own. Only a blind gap affects the exit status. */
void shell_add_gap(struct shell *shell, struct gap gap);
bool shell_holds_job(const struct shell *shell);
/* Whether this is the Exec line whose READY=1 ends the start job. */
bool shell_awaits_ready(const struct shell *shell);

/* shell_traps.c */
enum status shell_trap(struct shell *shell, struct command command);
/* Call where a command may have failed or exited. The traps now in force will be followed, even if they are
 * removed later. */
void shell_trigger_traps(struct shell *shell);
void shell_run_traps(struct shell *shell);

/* shell_loops.c */
enum status shell_run_while(struct shell *shell, const struct shell_node *node);
enum status shell_run_for(struct shell *shell, const struct shell_node *node);

/* shell_expand.c: the expanding functions return every possible expansion of the words. */
typedef VEC(string_vec) fields_vec;
fields_vec shell_expand_fields(struct shell *shell, struct shell_word *const *words, size_t count,
                               bool first_only);
string_vec shell_expand_text(struct shell *shell, const struct shell_word *word);
/* For shell_match(). */
string_vec shell_expand_pattern(struct shell *shell, const struct shell_word *word);

/* shell_parameters.c */
/* Which of `count` alternatives the current expansion takes. The same subject gets the same answer. */
size_t shell_choose(struct shell *shell, const void *subject, size_t count);
/* Moves on to the next combination. Returns false after the last. */
bool choices_advance(choice_vec *choices);
/* Both give the value in the current expansion. A parameter that has never been set gives NULL. */
const char *shell_parameter_value(struct shell *shell, const struct word_part *part);
const char *shell_field_separators(struct shell *shell);
/* The variable's value if it has exactly one, and else UNKNOWN_TEXT. */
const char *shell_value(struct shell *shell, const char *name);
string_vec shell_split_items(struct shell *shell, const char *items);
const char *shell_join_items(struct shell *shell, struct command items);
void shell_set_arguments(struct shell *shell, struct command arguments);

/* shell_substitution.c */
/* What the command prints. */
const char *shell_substitute(struct shell *shell, const struct shell_node *command);
/* Arithmetic is not evaluated, and may change any variable that it names, so those become unknown. */
void shell_skip_arithmetic(struct shell *shell, const char *expression);

/* shell_command.c */
enum status shell_run_simple(struct shell *shell, const struct shell_node *node);
/* Takes "NAME=value". */
void shell_assign(struct shell *shell, const char *assignment, bool exported);
void shell_print(struct shell *shell, const char *text);
void shell_print_line(struct shell *shell, const char *text);

/* Runs the command as a builtin or a program, whatever functions there are. */
enum status shell_run_plain(struct shell *shell, struct command command);

/* shell_definitions.c: functions and aliases. */
void shell_define_function(struct shell *shell, const struct shell_node *node);
/* Runs the command as the function of that name, if there is one. */
enum status shell_run_named(struct shell *shell, struct command command);
/* The same, but its first word may be an alias. */
enum status shell_run_aliased(struct shell *shell, struct command command);
enum status shell_alias(struct shell *shell, struct command command);
enum status shell_has_function(const struct shell *shell, const char *name);
void shell_export_function(struct shell *shell, const char *name);
void shell_unset_function(struct shell *shell, const char *name);

/* shell_assignments.c: the builtins that set variables. */
enum status shell_declare(struct shell *shell, struct command command);
enum status shell_unset(struct shell *shell, struct command command);
enum status shell_read(struct shell *shell, struct command command);
enum status shell_let(struct shell *shell, struct command command);
enum status shell_printf(struct shell *shell, struct command command);

/* shell_builtins.c: returns false if the command is not a builtin. */
bool shell_run_builtin(struct shell *shell, struct command command, enum status *ret);
/* path_lookups.c */
enum status shell_which(struct shell *shell, struct command command);
enum status shell_path_tool(struct shell *shell, struct command command);
/* shell_test.c */
enum status shell_test(struct shell *shell, struct command command);
enum status shell_match(const char *pattern, const char *text);

/* programs.c */
void shell_run_program(struct shell *shell, struct command command);
/* job_requests.c: returns false if the program asks for no jobs. */
bool shell_run_job_request(struct shell *shell, struct command command);
bool shell_word_is_job_verb(const char *word);
/* For code that cannot be followed: whether it mentions both a program such as systemctl and a
 * verb such as "start". */
bool text_asks_for_jobs(const char *text);

bool program_asks_for_jobs(const char *name);

/* scripts.c */
enum script_use {
	SCRIPT_EXECUTED,
	SCRIPT_INTERPRETED, /* given to a shell */
	SCRIPT_FOREIGN,     /* given to another interpreter */
	SCRIPT_SOURCED,
};
void shell_run_file(struct shell *shell, struct command command, enum script_use use);
enum status shell_run_text(struct shell *shell, const char *text);
/* Runs the text in a new shell, whose $0 is the command's first word. */
void shell_run_text_as_process(struct shell *shell, const char *text, struct command command);
bool shell_finds_program(struct shell *shell, const char *name);
bool path_is_packaged(const char *path);
/* Whether the tree's /usr/sbin/NAME is a script that mentions --job-mode=ignore-dependencies. `service` and
 * `invoke-rc.d` pass that during boot and shutdown in init-system-helpers before 1.59. */
bool script_ignores_dependencies(struct shell *shell, const char *name);
const char *shell_absolute_path(struct shell *shell, const char *path);
/* Replaces each pattern for absolute paths with the files that match it. */
string_vec shell_glob(struct shell *shell, string_vec words);

/* unknown_programs.c: decides what is a gap, when a command cannot be followed. */
void shell_note_unknown_name(struct shell *shell, struct command command, enum script_use use);
void shell_note_missing_file(struct shell *shell, const char *written, const char *path, enum script_use use,
                             int error);
/* For a program that may run its arguments. */
void shell_note_arguments(struct shell *shell, struct command command);
bool command_prints_assignments(struct shell *shell, struct command command);

static inline struct command command_skip(struct command command, size_t count)
{
	count = MIN(count, command.count);
	if (count) /* an empty command has no array */
		command.words += count;
	command.count -= count;
	return command;
}

static inline const char *without_lookup_mark(const char *text)
{
	return text_after(text, LOOKUP_MARK) ?: text;
}

/* NULL past the end. */
static inline const char *command_word(struct command command, size_t index)
{
	return index < command.count ? command.words[index] : NULL;
}

/* command_options.c */
struct command_option {
	const char *name; /* "-p" or "--property" */
	const char *value;
};

typedef VEC(struct command_option) command_option_vec;

/* Takes the options off the front, as getopt_long() would. `with_value` lists, separated by spaces, those
 * that take a value. With `anywhere`, options may follow the other words. */
command_option_vec command_take_options(struct arena *arena, struct command *command, const char *with_value,
                                        bool anywhere);
/* The value of the last option that is among `names`, which are separated by spaces. It is "" for an option
 * that takes no value, and NULL if none was given. */
const char *command_option(const command_option_vec *options, const char *names);
bool name_is_listed(const char *name, const char *names);
const char *command_join(struct arena *arena, struct command command, const char *separator);
