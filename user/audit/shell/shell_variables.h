/* Shell variables when the path through the script is not known: each holds every value that it may have. */
#pragma once

#include "base/table.h"

enum {
	MOST_VALUES = 16,
	LONGEST_VALUE = 16384
};

struct variable_state {
	string_vec values; /* empty if it was never set */
	int process;       /* the depth of the process that set it */
	bool exported;
};

struct variable {
	struct variable_state now;
};

struct variable_change {
	struct variable *variable;
	struct variable_state before;
};

/* The variables that systemd gives a command. Each layer maps names to values, and a later one wins. Large layers are
 * shared between units, so that a command pays only for the variables that it uses. */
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
};

/* A point where control flow splits (not a process's fork). Run each branch and close it, then join. */
struct fork {
	size_t mark;
	int branches;
	VEC(struct fork_outcome *) outcomes;
	struct table by_variable;
};

struct variable *variable_find(struct variables *variables, const char *name);
/* Empty if this process cannot see a value. */
string_vec variable_values(const struct variables *variables, const struct variable *variable);
void variable_change(struct variables *variables, struct variable *variable, struct variable_state state);
void variable_set_values(struct variables *variables, const char *name, string_vec values);
void variable_set(struct variables *variables, const char *name, const char *value);
void variable_export(struct variables *variables, const char *name);
/* Adds a possible value. Past the limits it adds UNKNOWN_TEXT instead. */
void values_add(struct arena *arena, string_vec *values, const char *value);
void variables_undo(struct variables *variables, size_t mark);

struct fork fork_begin(const struct variables *variables);
/* Pass false for `goes_on` if the branch exits the shell: its changes are then left out of the join. */
void fork_close_branch(struct variables *variables, struct fork *fork, bool goes_on);
void fork_join(struct variables *variables, struct fork *fork);
