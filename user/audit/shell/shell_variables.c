#include "audit/shell/shell_variables.h"

#include "systemd/unit_name.h"

struct fork_outcome {
	struct variable *variable;
	struct variable_state merged;
	int branches; /* how many branches changed it */
	int last_branch;
};

static struct variable_state inherited_state(const struct variables *variables, const char *name)
{
	struct variable_state state = {};

	for (size_t i = variables->inherited.layers.count; i-- && !state.exported;) {
		const char *value = table_get_string(variables->inherited.layers.items[i], name);

		if (value)
			values_add(variables->arena, &state.values, value);
		state.exported = value;
	}
	return state;
}

struct variable *variable_find(struct variables *variables, const char *name)
{
	struct variable *variable = table_get_string(&variables->by_name, name);

	if (!variable) {
		variable = arena_new(variables->arena, struct variable);
		variable->now = inherited_state(variables, name);
		table_set_string(variables->arena, &variables->by_name, name, variable);
	}
	return variable;
}

string_vec variable_values(const struct variables *variables, const struct variable *variable)
{
	bool visible = variable->now.exported || variable->now.process == variables->process;

	return visible ? variable->now.values : (string_vec){};
}

void variable_change(struct variables *variables, struct variable *variable, struct variable_state state)
{
	vec_push(variables->arena, &variables->trail, (struct variable_change){variable, variable->now});
	variable->now = state;
}

void variable_set_values(struct variables *variables, const char *name, string_vec values)
{
	struct variable *variable = variable_find(variables, name);

	variable_change(variables, variable,
	                (struct variable_state){values, variables->process,
	                                        variable->now.exported || variables->export_all});
}

void variable_set(struct variables *variables, const char *name, const char *value)
{
	string_vec values = {};

	values_add(variables->arena, &values, value);
	variable_set_values(variables, name, values);
}

void variable_export(struct variables *variables, const char *name)
{
	struct variable *variable = variable_find(variables, name);

	variable_change(
		variables, variable,
		(struct variable_state){variable_values(variables, variable), variables->process, true});
}

void values_add(struct arena *arena, string_vec *values, const char *value)
{
	if (strings_contain(values, value))
		return;
	if (values->count >= MOST_VALUES || strlen(value) > LONGEST_VALUE)
		value = UNKNOWN_TEXT;
	if (!strings_contain(values, value))
		vec_push(arena, values, value);
}

void variables_undo(struct variables *variables, size_t mark)
{
	while (variables->trail.count > mark) {
		const struct variable_change *change = &variables->trail.items[--variables->trail.count];

		change->variable->now = change->before;
	}
}

struct fork fork_begin(const struct variables *variables)
{
	return (struct fork){.mark = variables->trail.count};
}

static void merge_current(struct variables *variables, struct fork_outcome *outcome)
{
	string_vec values = variable_values(variables, outcome->variable);

	vec_foreach(value, &values)
		values_add(variables->arena, &outcome->merged.values, *value);
	if (!values.count)
		values_add(variables->arena, &outcome->merged.values, "");
	outcome->merged.exported |= outcome->variable->now.exported;
}

void fork_close_branch(struct variables *variables, struct fork *fork, bool goes_on)
{
	fork->branches += goes_on;
	for (size_t i = fork->mark; goes_on && i < variables->trail.count; i++) {
		struct variable *variable = variables->trail.items[i].variable;
		struct fork_outcome *outcome = table_get_number(&fork->by_variable, (uintptr_t)variable);

		if (!outcome) {
			outcome = arena_new(variables->arena, struct fork_outcome);
			*outcome = (struct fork_outcome){variable, .merged.process = variables->process};
			table_set_number(variables->arena, &fork->by_variable, (uintptr_t)variable, outcome);
			vec_push(variables->arena, &fork->outcomes, outcome);
		}
		if (outcome->last_branch == fork->branches)
			continue;
		outcome->last_branch = fork->branches;
		outcome->branches++;
		merge_current(variables, outcome);
	}
	variables_undo(variables, fork->mark);
}

void fork_join(struct variables *variables, struct fork *fork)
{
	vec_foreach(outcome, &fork->outcomes) {
		if ((*outcome)->branches < fork->branches)
			merge_current(variables, *outcome);
		variable_change(variables, (*outcome)->variable, (*outcome)->merged);
	}
}
