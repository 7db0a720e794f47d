/* An abstract interpreter for shell: it follows a unit's command through its scripts to the jobs that it asks
 * for. Nothing is run. Where a condition cannot be decided from the text, both branches are followed. */
#pragma once

#include "audit/model.h"
#include "audit/shell/shell_syntax.h"
#include "audit/shell/shell_variables.h"
#include "audit/units/tree.h"

enum {
	SCRIPT_LIMIT = 1 << 20,
	SHELL_MOST_STEPS = 500000, /* for one Exec line; a step is a command, or a piece of a word */
	SHELL_DEEPEST_RUN = 400,
};

enum status {
	STATUS_TRUE,
	STATUS_FALSE,
	STATUS_UNKNOWN
};

/* Where control goes after a command. A later value jumps further out. */
enum flow {
	FLOW_NEXT,
	FLOW_CONTINUE,
	FLOW_BREAK,
	FLOW_RETURN,
	FLOW_EXIT
};

/* What all the commands of one audit share. */
struct script_library {
	struct tree *tree;
	struct table scripts; /* by resolved path */
	const string_vec *default_assignments; /* DefaultEnvironment= */
	struct table *default_environment;     /* made from those when first needed */
	struct table environment_files;        /* resolved path -> struct table */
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
	bool packaged; /* the script is the distribution's, and its gaps set no exit status */
	bool detached; /* the unit's job does not wait for this command */
	bool polling;  /* a loop repeats this command until its answer changes */
	bool piped;    /* another command reads its output until end of file */
	nsec_t timeout;
	string_vec *output; /* collects what it prints, for $(...) */
};

struct shell_function {
	const struct shell_node *body;
	struct place place;
	bool line_is_fixed;
	bool packaged;
	int running;
};

struct call_range {
	size_t first;
	size_t end;
	const char *pid;
	bool waited_for;
};

struct exit_trap {
	const char *text;
	struct place place;
};

struct shell_process {
	struct table functions;
	VEC(struct call_range) jobs; /* for each `&`, the calls that it made */
	VEC(struct exit_trap) exit_traps;
};

struct choice {
	const struct variable *variable;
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
	enum flow flow;
	unsigned possible_flows; /* a bit for each `enum flow` that some branch took */
	bool ready;              /* the script has sent READY=1, so the start job is done */
	bool may_ask_for_jobs; /* a script that was entered may ask for jobs in a part that was not reached */
	size_t steps;
	int depth;
};

/* exec_line.c: follows each of the unit's commands, and adds the calls and gaps that it finds to the unit. */
void unit_follow_commands(struct script_library *library, struct audit_unit *unit);

/* environment.c: what the unit's commands inherit. The shell's arena holds the result. */
struct environment environment_read(struct shell *shell);

/* shell_run.c */
enum status shell_run(struct shell *shell, const struct shell_node *node);
enum status shell_run_subshell(struct shell *shell, const struct shell_node *node);
/* Charges steps to the work budget. When a limit is reached it adds a gap, and returns false from then on. */
bool shell_spend(struct shell *shell, size_t steps);
/* Adds a gap for something at the current place that cannot be examined, but only if the unit's
 * job is waiting for it. */
void shell_gap(struct shell *shell, const char *subject, const char *detail);
bool shell_holds_job(const struct shell *shell);

/* shell_expand.c: both expanding functions return every possible expansion of the words. */
typedef VEC(string_vec) fields_vec;
fields_vec shell_expand_fields(struct shell *shell, struct shell_word *const *words, size_t count,
                               bool first_only);
string_vec shell_expand_text(struct shell *shell, const struct shell_word *word);
/* The variable's value if it has exactly one, and else UNKNOWN_TEXT. */
const char *shell_value(struct shell *shell, const char *name);
string_vec shell_split_items(struct shell *shell, const char *items);
void shell_set_arguments(struct shell *shell, struct command arguments);

/* shell_command.c */
enum status shell_run_simple(struct shell *shell, const struct shell_node *node);
/* Takes "NAME=value". */
void shell_assign(struct shell *shell, const char *assignment, bool exported);
void shell_print(struct shell *shell, const char *text);

/* shell_builtins.c: returns false if the command is not a builtin. */
bool shell_run_builtin(struct shell *shell, struct command command, enum status *ret);
/* shell_test.c */
enum status shell_test(struct shell *shell, struct command command);
enum status shell_match(const char *pattern, const char *text);

/* programs.c */
void shell_run_program(struct shell *shell, struct command command);
bool program_is_shell(const char *name);
/* job_requests.c: returns false if the program asks for no jobs. */
bool shell_run_job_request(struct shell *shell, struct command command);
bool shell_word_is_job_verb(const char *word);
/* For code that cannot be followed: whether it mentions both a program such as systemctl and a
 * verb such as "start". */
bool text_asks_for_jobs(const char *text);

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
/* Whether the tree has this program as a script of init-system-helpers before 1.59. */
bool script_ignores_dependencies(struct shell *shell, const char *name);
const char *shell_absolute_path(struct shell *shell, const char *path);
/* Replaces each pattern for absolute paths with the files that match it. */
string_vec shell_glob(struct shell *shell, string_vec words);

static inline struct command command_skip(struct command command, size_t count)
{
	count = MIN(count, command.count);
	command.words += count;
	command.count -= count;
	return command;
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
