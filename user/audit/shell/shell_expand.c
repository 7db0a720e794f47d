/* Turns words into fields, once for each combination of the values that their variables may have. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	MOST_EXPANSIONS = 64,
	LONGEST_TRIMMED_VALUE = 512,
};

struct expansion {
	struct shell *shell;
	bool splits;
	bool in_array;   /* fields become the items of one value */
	bool is_pattern; /* quoted characters get a backslash, so that they match only themselves */
	string_vec fields;
	VEC(char) current;
	bool started;     /* "" is a field, but an empty $x is not */
	bool after_blank; /* white space has ended the last field, and no other separator has followed yet */
};

static void expand_word(struct expansion *expansion, const struct shell_word *word, bool is_operand);

static void end_field(struct expansion *expansion)
{
	struct arena *arena = expansion->shell->arena;

	if (expansion->started)
		vec_push(arena, &expansion->fields,
		         arena_strndup(arena, expansion->current.items ?: "", expansion->current.count));
	expansion->current.count = 0;
	expansion->started = expansion->after_blank = false;
}

/* A run of white space ends one field. Any other separator ends a field of its own, even an empty one,
 * together with the white space around it. */
static void split_at(struct expansion *expansion, char separator)
{
	bool is_blank = strchr(USUAL_IFS ITEM_BREAK, separator);
	bool after_blank = is_blank && (expansion->started || expansion->after_blank);

	expansion->started |= !is_blank && !expansion->after_blank;
	end_field(expansion);
	expansion->after_blank = after_blank;
}

static void append(struct expansion *expansion, const char *text, bool quoted, bool splittable)
{
	bool by_ifs = splittable && !quoted && (expansion->splits || expansion->in_array);
	const char *separators = by_ifs ? shell_field_separators(expansion->shell) : "";

	if (!shell_spend(expansion->shell, strlen(text) / 16))
		return;
	for (expansion->started |= quoted; *text; text++) {
		bool breaks = *text == ITEM_BREAK[0] ? splittable : !!strchr(separators, *text);

		if (expansion->splits && breaks) {
			split_at(expansion, *text);
			expansion->started = quoted;
		} else {
			if (expansion->is_pattern && quoted && strchr("\\*?[]!^-", *text))
				vec_push(expansion->shell->arena, &expansion->current, '\\');
			vec_push(expansion->shell->arena, &expansion->current,
			         breaks ? ITEM_BREAK[0] : *text);
			expansion->started = true;
		}
	}
}

static const char *expand_once(struct shell *shell, const struct shell_word *word, bool is_pattern)
{
	struct expansion expansion = {shell, .is_pattern = is_pattern, .started = true};

	expand_word(&expansion, word, false);
	end_field(&expansion);
	return expansion.fields.items[0];
}

/* Expands ${x#pattern}, ${x##pattern}, ${x%pattern} and ${x%%pattern}. */
static const char *trim(struct shell *shell, const char *value, const char *operation, const char *pattern)
{
	size_t length = strlen(value);
	bool suffix = operation[0] == '%', longest = operation[1];

	if (!text_is_known(value) || !text_is_known(pattern) || length > LONGEST_TRIMMED_VALUE ||
	    !shell_spend(shell, length * length / 256))
		return UNKNOWN_TEXT;
	for (size_t i = 0; i <= length; i++) {
		size_t cut = suffix == longest ? i : length - i;
		const char *head = arena_strndup(shell->arena, value, cut);

		if (shell_match(pattern, suffix ? value + cut : head) == STATUS_TRUE)
			return suffix ? head : value + cut;
	}
	return value;
}

/* After a colon, as in ${x:-word}, an empty value counts as unset. ${x:+word} is expanded both ways if the
 * value may be empty. So is ${x+word} in a coarse try, where an unknown value may hide an unset one. */
static bool counts_as_unset(struct shell *shell, const struct word_part *part, const char *value)
{
	if (!*value)
		return text_after(part->operation, ":");
	if (text_after(value, LOOKUP_MARK) && text_in(part->operation, ":-", ":=", ":+"))
		return shell_choose(shell, part, 2);
	return text_is(value, UNKNOWN_TEXT) &&
	       (text_is(part->operation, ":+") || (shell->coarse && text_is(part->operation, "+"))) &&
	       shell_choose(shell, part, 2);
}

static bool is_star(const struct word_part *part)
{
	return text_is(part->text, "*") || text_is(part->subscript, "*");
}

/* "$*" puts the first character of $IFS, if it has one, between the items. */
static const char *join_items(struct shell *shell, const struct word_part *part, const char *items)
{
	const char *separators;
	string_vec list;

	if (!strchr(items, ITEM_BREAK[0]))
		return items;
	separators = is_star(part) ? shell_field_separators(shell) : " ";
	list = shell_split_items(shell, items);
	return text_join(shell->arena, &list, (char[]){separators[0], 0});
}

static void expand_parameter(struct expansion *expansion, const struct word_part *part)
{
	struct shell *shell = expansion->shell;
	size_t doubts = shell->doubtful.count;
	const char *value = shell_parameter_value(shell, part), *operation = part->operation ?: "";
	char action = operation[operation[0] == ':'];
	bool is_unset = !value || text_is(value, UNSET_VALUE);
	bool missing = is_unset || counts_as_unset(shell, part, value);
	bool all_items = text_is(part->text, "@") || text_is(part->subscript, "@");

	value = value_text(value);
	if (part->subscript && strpbrk(part->subscript, "=+-(`"))
		shell_skip_arithmetic(shell, part->subscript);
	/* What stands in for a doubtful value is doubtful too. */
	if (missing && shell->doubtful.count > doubts && part->operand && part->operand->parts.count)
		vec_push(shell->arena, &shell->doubtful, part->operand->parts.items[0].text ?: "");
	if (action == '=' && missing) {
		value = expand_once(shell, part->operand, false);
		variable_set(&shell->variables, part->text, value);
		variable_make_default(&shell->variables, part->text, shell->doubtful.count > doubts);
	} else if ((action == '-' && missing) || (action == '+' && !missing)) {
		expansion->started |= part->quoted;
		expand_word(expansion, part->operand, true);
		return;
	} else if (action == '+') {
		value = "";
	} else if (!value || text_is(operation, "other")) {
		value = UNKNOWN_TEXT;
	} else if (action == '#' || action == '%') {
		value = trim(shell, without_lookup_mark(value), operation,
		             expand_once(shell, part->operand, true));
	}
	if (!all_items && (part->quoted || (is_star(part) && !expansion->splits && !expansion->in_array)))
		value = join_items(shell, part, value);
	/* An empty array has no items, but an empty "@" has one. */
	if (*value || !all_items || (!is_unset && !part->subscript && !part->operation))
		append(expansion, value, part->quoted, true);
}

static void expand_word(struct expansion *expansion, const struct shell_word *word, bool is_operand)
{
	if (!is_operand)
		expansion->in_array = word->is_array;
	vec_foreach(part, &word->parts) {
		if (!shell_spend(expansion->shell, 1))
			return;
		switch (part->type) {
		case PART_TEXT:
			append(expansion, part->text, part->quoted, is_operand);
			break;
		case PART_PARAMETER:
			expand_parameter(expansion, part);
			break;
		case PART_COMMAND:
			append(expansion, shell_substitute(expansion->shell, part->command), part->quoted,
			       true);
			break;
		case PART_ARITHMETIC:
			shell_skip_arithmetic(expansion->shell, part->text);
			append(expansion, UNKNOWN_TEXT, true, false);
			break;
		}
	}
}

/* bash's app-{a,b}, one level deep. */
static void expand_braces(struct expansion *expansion, const char *text)
{
	struct arena *arena = expansion->shell->arena;
	const char *open = strchr(text, '{'), *close = open ? strchr(open, '}') : NULL;
	char *rest = close ? arena_strndup(arena, open + 1, close - open - 1) : NULL;

	if (!rest || !strchr(rest, ',')) {
		vec_push(arena, &expansion->fields, rest && strstr(rest, "..") ? UNKNOWN_TEXT : text);
		return;
	}
	while (rest && shell_spend(expansion->shell, 1 + strlen(text) / 16))
		vec_push(arena, &expansion->fields,
		         arena_printf(arena, "%.*s%s%s", (int)(open - text), text, strsep(&rest, ","),
		                      close + 1));
}

static string_vec expand_fields_once(struct shell *shell, struct shell_word *const *words, size_t count)
{
	struct expansion expansion = {.shell = shell};

	for (size_t i = 0; i < count; i++) {
		const struct word_part *first = words[i]->parts.items;

		/* An assignment is not split into fields, as in `local x=$y`. A real shell would split it
		 * after other commands, but that affects nothing that we follow. */
		expansion.splits = !shell_word_assigns(words[i]);
		if (words[i]->parts.count == 1 && first->type == PART_TEXT && !first->quoted &&
		    shell_spend(shell, 1 + strlen(first->text) / 16))
			expand_braces(&expansion, first->text);
		else
			expand_word(&expansion, words[i], false);
		end_field(&expansion);
	}
	return expansion.fields;
}

fields_vec shell_expand_fields(struct shell *shell, struct shell_word *const *words, size_t count,
                               bool first_only)
{
	choice_vec choices = {}, *outer = shell->choices;
	fields_vec ways = {};

	shell->choices = &choices;
	do
		vec_push(shell->arena, &ways, expand_fields_once(shell, words, count));
	while (!first_only && choices_advance(&choices) && ways.count < MOST_EXPANSIONS);
	/* The limit was reached, so one coarse expansion stands in for the remaining ones. */
	if (!first_only && choices.count) {
		shell->coarse = true;
		vec_push(shell->arena, &ways, expand_fields_once(shell, words, count));
		shell->coarse = false;
	}
	shell->choices = outer;
	return ways;
}

static string_vec expand_every_way(struct shell *shell, const struct shell_word *word, bool is_pattern)
{
	choice_vec choices = {}, *outer = shell->choices;
	string_vec values = {};
	int ways = 0;

	shell->choices = &choices;
	do
		values_add(shell->arena, &values, expand_once(shell, word, is_pattern));
	while (choices_advance(&choices) && ++ways < MOST_EXPANSIONS);
	if (choices.count)
		values_add(shell->arena, &values, UNKNOWN_TEXT);
	shell->choices = outer;
	return values;
}

string_vec shell_expand_text(struct shell *shell, const struct shell_word *word)
{
	return expand_every_way(shell, word, false);
}

string_vec shell_expand_pattern(struct shell *shell, const struct shell_word *word)
{
	return expand_every_way(shell, word, true);
}
