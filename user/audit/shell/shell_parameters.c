/* The values of variables, arrays and arguments. One that may have several has one of them in each expansion
 * of a word. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	MOST_SEPARATORS = 64
};

size_t shell_choose(struct shell *shell, const void *subject, size_t count)
{
	shell_spend(shell, shell->choices->count / 16);
	vec_foreach(choice, shell->choices)
		if (choice->subject == subject)
			return choice->index % count;
	vec_push(shell->arena, shell->choices, (struct choice){subject, count, 0});
	return 0;
}

static bool may_be_empty_or_unset(const string_vec *values)
{
	return strings_contain(values, "") && strings_contain(values, UNSET_VALUE);
}

/* The variable's value in the current expansion, or NULL if it has never been set. If it may be empty or
 * unset, both count as "", since most words would expand twice to the same text. */
static const char *choose(struct shell *shell, const struct variable *variable)
{
	string_vec values = variable_values(&shell->variables, variable);
	bool skips_unset = may_be_empty_or_unset(&values);
	size_t index;

	if (values.count - skips_unset < 2)
		return skips_unset ? "" : values.count ? values.items[0] : NULL;
	if (shell->coarse)
		return UNKNOWN_TEXT;
	index = shell_choose(shell, variable, values.count - skips_unset);
	for (size_t i = 0; skips_unset && i <= index; i++)
		index += text_is(values.items[i], UNSET_VALUE);
	return values.items[index];
}

const char *shell_field_separators(struct shell *shell)
{
	const char *separators = choose(shell, variable_find(&shell->variables, "IFS"));

	return separators && !text_is(separators, UNSET_VALUE) && text_is_known(separators) &&
	                       strnlen(separators, MOST_SEPARATORS) < MOST_SEPARATORS
	               ? separators
	               : USUAL_IFS;
}

static const char *chosen_value(struct shell *shell, const char *name, bool unset_matters)
{
	const struct variable *variable = variable_find(&shell->variables, name);
	string_vec values = variable_values(&shell->variables, variable);
	const char *value = choose(shell, variable);

	/* This is a second choice about the variable, so it needs a subject of its own. */
	if (unset_matters && text_is(value, "") && may_be_empty_or_unset(&values) &&
	    shell_choose(shell, values.items, 2))
		value = UNSET_VALUE;
	if (variable_is_doubtful(&shell->variables, variable))
		vec_push(shell->arena, &shell->doubtful, value_text(value) ?: "");
	return value;
}

bool choices_advance(choice_vec *choices)
{
	for (; choices->count; choices->count--) {
		struct choice *last = &choices->items[choices->count - 1];

		if (++last->index < last->count)
			return true;
	}
	return false;
}

string_vec shell_split_items(struct shell *shell, const char *items)
{
	string_vec list = {};
	char *rest = !text_is(items, UNSET_VALUE) && shell_spend(shell, strlen(items) / 4)
	                     ? arena_strdup(shell->arena, items)
	                     : NULL;

	while (rest)
		vec_push(shell->arena, &list, strsep(&rest, ITEM_BREAK));
	return list;
}

const char *shell_join_items(struct shell *shell, struct command items)
{
	return items.count ? command_join(shell->arena, items, ITEM_BREAK) : UNSET_VALUE;
}

void shell_set_arguments(struct shell *shell, struct command arguments)
{
	variable_set(&shell->variables, "@", shell_join_items(shell, arguments));
}

const char *shell_value(struct shell *shell, const char *name)
{
	string_vec values = variable_values(&shell->variables, variable_find(&shell->variables, name));

	return values.count == 1 ? value_text(values.items[0]) : UNKNOWN_TEXT;
}

/* An unknown item may stand for any number of items, so an index past the end gives an unknown result too. */
static const char *item_at(struct shell *shell, const char *items, size_t index)
{
	string_vec list = shell_split_items(shell, items);

	if (index < list.count)
		return list.items[index];
	return text_is_known(items) ? UNSET_VALUE : UNKNOWN_TEXT;
}

const char *shell_parameter_value(struct shell *shell, const struct word_part *part)
{
	const char *name = part->text, *value;

	if (text_is(name, "#") || (text_is_number(name) && !text_is(name, "0"))) {
		value = chosen_value(shell, "@", true) ?: UNSET_VALUE;
		if (text_is_number(name))
			return item_at(shell, value, strtoul(name, NULL, 10) - 1);
		return text_is_known(value)
		               ? arena_printf(shell->arena, "%zu", shell_split_items(shell, value).count)
		               : UNKNOWN_TEXT;
	}
	value = text_in(name, "@", "*") ? chosen_value(shell, "@", true)
	                                : chosen_value(shell, name, text_in(part->operation, "-", "=", "+"));
	if (!value || !part->subscript || text_in(part->subscript, "@", "*"))
		return value;
	return text_is_number(part->subscript) ? item_at(shell, value, strtoul(part->subscript, NULL, 10))
	                                       : UNKNOWN_TEXT;
}
