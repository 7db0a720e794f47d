#include "audit/shell/shell_variables.h"

#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	LONGEST_REFERENCE_CHAIN = 8
};

struct fork_outcome {
	struct variable *variable;
	struct variable_state merged;
	int branches; /* how many branches changed it */
	int last_branch;
};

static struct variable_state inherited_state(const struct variables *variables, const char *name)
{
	struct variable_state state = {.default_number = FIRST_DEFAULT};

	for (size_t i = variables->inherited.layers.count; i-- && !state.exported;) {
		const char *value = table_get_string(variables->inherited.layers.items[i], name);

		if (!value)
			continue;
		values_add(variables->arena, &state.values, value);
		state.exported = true;
		/* Another environment file could replace the value. A script's settings are not meant to. */
		if (!variables->inherited.incomplete || !text_is_known(value))
			state.default_number = 0;
	}
	return state;
}

struct variable *variable_find_itself(struct variables *variables, const char *name)
{
	struct variable *variable = table_get_string(&variables->by_name, name);

	if (!variable) {
		variable = arena_new(variables->arena, struct variable);
		variable->now = inherited_state(variables, name);
		table_set_string(variables->arena, &variables->by_name, name, variable);
	}
	return variable;
}

static bool is_visible(const struct variables *variables, const struct variable_state *state)
{
	return state->exported || state->process == variables->process;
}

struct variable *variable_find(struct variables *variables, const char *name)
{
	struct variable *variable = variable_find_itself(variables, name);

	for (int i = 0;
	     i < LONGEST_REFERENCE_CHAIN && variable->now.target && is_visible(variables, &variable->now);
	     i++)
		variable = variable->now.target;
	return variable;
}

string_vec variable_values(const struct variables *variables, const struct variable *variable)
{
	return is_visible(variables, &variable->now) ? variable->now.values : (string_vec){};
}

static void merge_state(struct variables *variables, struct variable_state *merged,
                        const struct variable_state *state)
{
	if (!is_visible(variables, state) || !state->values.count)
		values_add(variables->arena, &merged->values, UNSET_VALUE);
	if (!is_visible(variables, state))
		return;
	vec_foreach(value, &state->values)
		values_add(variables->arena, &merged->values, *value);
	merged->exported |= state->exported;
	merged->opaque |= state->opaque;
	if (state->default_number &&
	    (!merged->default_number || state->default_number < merged->default_number))
		merged->default_number = state->default_number;
	variables->lost_reference |= merged->target && state->target && merged->target != state->target;
	merged->target = merged->target ?: state->target;
}

static struct fork_outcome *outcome_of(struct variables *variables, struct fork *fork,
                                       struct variable *variable)
{
	struct fork_outcome *outcome = table_get_number(&fork->by_variable, (uintptr_t)variable);

	if (!outcome) {
		outcome = arena_new(variables->arena, struct fork_outcome);
		*outcome = (struct fork_outcome){variable, .merged.process = variables->process};
		table_set_number(variables->arena, &fork->by_variable, (uintptr_t)variable, outcome);
		vec_push(variables->arena, &fork->outcomes, outcome);
	}
	return outcome;
}

void variable_change(struct variables *variables, struct variable *variable, struct variable_state state)
{
	if (variables->history && !state.target && !variable->now.target) {
		struct fork_outcome *outcome = outcome_of(variables, variables->history, variable);

		merge_state(variables, &outcome->merged, &variable->now);
		merge_state(variables, &outcome->merged, &state);
	}
	vec_push(variables->arena, &variables->trail, (struct variable_change){variable, variable->now});
	variable->now = state;
}

void variable_set_values(struct variables *variables, const char *name, string_vec values)
{
	static const char *unknown = UNKNOWN_TEXT;
	struct variable *variable = variable_find(variables, name);
	bool opaque = variable->now.opaque && variable->now.process == variables->process;

	variable_change(
		variables, variable,
		(struct variable_state){opaque ? (string_vec){&unknown, 1, 1} : values, variables->process,
	                                variable->now.exported || variables->export_all, .opaque = opaque});
}

void variable_set(struct variables *variables, const char *name, const char *value)
{
	string_vec values = {};

	values_add(variables->arena, &values, value);
	variable_set_values(variables, name, values);
}

void variable_export(struct variables *variables, const char *name, bool exported)
{
	struct variable *variable = variable_find(variables, name);
	struct variable_state state =
		is_visible(variables, &variable->now) ? variable->now : (struct variable_state){};

	state.process = variables->process;
	state.exported = exported;
	variable_change(variables, variable, state);
}

void variable_make_default(struct variables *variables, const char *name, bool doubtful)
{
	variable_find(variables, name)->now.default_number =
		FIRST_DEFAULT + (doubtful ? 0 : ++variables->defaults);
}

bool variable_is_doubtful(const struct variables *variables, const struct variable *variable)
{
	size_t number = is_visible(variables, &variable->now) ? variable->now.default_number : FIRST_DEFAULT;

	return number && number <= variables->doubted_until;
}

void variables_doubt(struct variables *variables)
{
	variables->doubted_until = FIRST_DEFAULT + variables->defaults;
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

const char *value_text(const char *value)
{
	return text_is(value, UNSET_VALUE) ? "" : value;
}

void variables_undo(struct variables *variables, size_t mark)
{
	while (variables->trail.count > mark) {
		const struct variable_change *change = &variables->trail.items[--variables->trail.count];

		change->variable->now = change->before;
	}
}

static bool covers(const struct variables *variables, const struct variable_state *before,
                   const struct variable *variable, bool unknown_covers)
{
	string_vec old = is_visible(variables, before) ? before->values : (string_vec){};
	string_vec values = variable_values(variables, variable);

	if (before->target != variable->now.target)
		return false;
	if (unknown_covers && strings_contain(&old, UNKNOWN_TEXT))
		return true;
	vec_foreach(value, &values)
		if (!strings_contain(&old, *value))
			return false;
	return true;
}

bool variables_end_round(struct variables *variables, size_t mark, enum widening widening,
                         bool unknown_covers)
{
	cleanup(arena_free) struct arena scratch = {};
	struct table seen = {};
	bool changed = false;

	for (size_t i = mark, end = variables->trail.count; i < end; i++) {
		struct variable_change first = variables->trail.items[i];
		struct variable_state merged = {.process = variables->process};
		bool is_new;

		if (table_get_number(&seen, (uintptr_t)first.variable))
			continue;
		table_set_number(&scratch, &seen, (uintptr_t)first.variable, first.variable);
		is_new = !covers(variables, &first.before, first.variable, unknown_covers);
		changed |= is_new;
		if (widening == WIDEN_NOTHING ||
		    first.before.values.items == first.variable->now.values.items)
			continue;
		merge_state(variables, &merged, &first.before);
		merge_state(variables, &merged, &first.variable->now);
		if (widening == WIDEN_TO_UNKNOWN && is_new) {
			merged.values.count = 0;
			values_add(variables->arena, &merged.values, UNKNOWN_TEXT);
		}
		variable_change(variables, first.variable, merged);
	}
	return changed;
}

struct fork fork_begin(const struct variables *variables)
{
	return (struct fork){.mark = variables->trail.count};
}

void fork_add_branch(struct variables *variables, struct fork *fork)
{
	fork->branches++;
	for (size_t i = fork->mark; i < variables->trail.count; i++) {
		struct fork_outcome *outcome =
			outcome_of(variables, fork, variables->trail.items[i].variable);

		if (outcome->last_branch == fork->branches)
			continue;
		outcome->last_branch = fork->branches;
		outcome->branches++;
		merge_state(variables, &outcome->merged, &outcome->variable->now);
	}
}

void fork_join(struct variables *variables, struct fork *fork)
{
	vec_foreach(outcome, &fork->outcomes) {
		if ((*outcome)->branches < fork->branches)
			merge_state(variables, &(*outcome)->merged, &(*outcome)->variable->now);
		variable_change(variables, (*outcome)->variable, (*outcome)->merged);
	}
}
