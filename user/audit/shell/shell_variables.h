/* Shell variables when the path through the script is not known: each holds every value that it may have.
 *
 * Code that is not seen, such as a sourced file that the tree lacks, may replace any *default*: a value that
 * the script sets without regard to its arguments. From then on the defaults are *doubtful*. They keep their
 * values, but decide no condition. */
#pragma once

#include "base/table.h"

enum {
	MOST_VALUES = 16,
	LONGEST_VALUE = 16384,
	FIRST_DEFAULT = 1, /* the number of the defaults that are inherited */
};

#define USUAL_IFS " \t\n"
/* Among a variable's values, this stands for its not being set. As the value of "@" it means no arguments,
 * whereas "" is one empty argument. */
#define UNSET_VALUE "\x04"

struct variable_state {
	string_vec values; /* empty if it was never set */
	int process;       /* the depth of the process that set it */
	bool exported;
	bool opaque;             /* the shell converts what is assigned to it, as after `declare -i` */
	size_t default_number;   /* counts up from FIRST_DEFAULT; 0 if the value is no default */
	struct variable *target; /* of `declare -n` */
};

struct variable {
	struct variable_state now;
};

struct variable_change {
	struct variable *variable;
	struct variable_state before;
};

/* The variables that systemd gives a command. Each layer maps names to values, and a later one wins. Large
 * layers are shared between units, so that a command pays only for the variables that it uses. */
struct environment {
	VEC(const struct table *) layers;
	bool incomplete; /* a file that could not be read may set more */
};

struct variables {
	struct arena *arena;
	struct environment inherited;
	struct table by_name;
	/* The undo log; its length serves as a mark for variables_undo(). */
	VEC(struct variable_change) trail;
	int process;
	bool export_all;
	size_t defaults;      /* how many the script has set */
	size_t doubted_until; /* the number of the last doubtful default, or 0 */
	struct fork *history; /* if set, every value that a variable takes is noted there */
	bool lost_reference;  /* branches have given one name different targets */
};

/* How a loop's state at the end of a round is joined with the state at its start. */
enum widening {
	WIDEN_NOTHING,
	WIDEN_TO_UNION,
	WIDEN_TO_UNKNOWN
};

/* A point where control flow splits (not a process's fork). Run each branch and close it, then join. */
struct fork {
	size_t mark;
	int branches;
	VEC(struct fork_outcome *) outcomes;
	struct table by_variable;
};

/* variable_find() follows references, and variable_find_itself() does not. */
struct variable *variable_find_itself(struct variables *variables, const char *name);
struct variable *variable_find(struct variables *variables, const char *name);
/* Empty if this process cannot see a value. */
string_vec variable_values(const struct variables *variables, const struct variable *variable);
void variable_change(struct variables *variables, struct variable *variable, struct variable_state state);
void variable_set_values(struct variables *variables, const char *name, string_vec values);
void variable_set(struct variables *variables, const char *name, const char *value);
void variable_export(struct variables *variables, const char *name, bool exported);
/* Marks the variable's present value as a default. One that was made from a doubtful value is doubtful at
 * once. */
void variable_make_default(struct variables *variables, const char *name, bool doubtful);
bool variable_is_doubtful(const struct variables *variables, const struct variable *variable);
void variables_doubt(struct variables *variables);
/* Adds a possible value. Past the limits it adds UNKNOWN_TEXT instead. */
void values_add(struct arena *arena, string_vec *values, const char *value);
/* The text that a value expands to: "" for UNSET_VALUE. */
const char *value_text(const char *value);
void variables_undo(struct variables *variables, size_t mark);
/* Ends a round of a loop that began at the mark. Returns whether the next round could see anything new. With
 * `unknown_covers`, nothing is new to a variable that was unknown. */
bool variables_end_round(struct variables *variables, size_t mark, enum widening widening,
                         bool unknown_covers);

struct fork fork_begin(const struct variables *variables);
/* Takes the present state as the end of one branch. Undo to the fork's mark before the join. */
void fork_add_branch(struct variables *variables, struct fork *fork);
void fork_join(struct variables *variables, struct fork *fork);
