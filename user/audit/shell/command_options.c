#include "audit/shell/shell.h"
#include "base/text.h"

bool name_is_listed(const char *name, const char *names)
{
	size_t length = strchr(name, ' ') ? 0 : strlen(name);

	for (const char *at = names; length && (at = strstr(at, name)); at++)
		if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static const char *take_word(struct command *command)
{
	const char *word = command_word(*command, 0) ?: "";

	*command = command_skip(*command, 1);
	return word;
}

static void take_option(struct arena *arena, struct command *command, const char *with_value,
                        command_option_vec *options)
{
	const char *word = take_word(command), *equals = strchr(word, '=');

	if (word[1] == '-') {
		const char *name = arena_strndup(arena, word, strcspn(word, "="));
		const char *value = equals                             ? equals + 1
		                    : name_is_listed(name, with_value) ? take_word(command)
		                                                       : "";

		vec_push(arena, options, (struct command_option){name, value});
		return;
	}
	while (*++word) {
		const char *name = arena_printf(arena, "-%c", *word);

		if (name_is_listed(name, with_value)) {
			vec_push(arena, options,
			         (struct command_option){name, word[1] ? word + 1 : take_word(command)});
			return;
		}
		vec_push(arena, options, (struct command_option){name, ""});
	}
}

command_option_vec command_take_options(struct arena *arena, struct command *command, const char *with_value,
                                        bool anywhere)
{
	command_option_vec options = {};
	string_vec others = {};

	while (command->count) {
		const char *word = command->words[0];

		if (text_is(word, "--")) {
			take_word(command);
			break;
		}
		if (word[0] == '-')
			take_option(arena, command, with_value, &options);
		else if (anywhere)
			vec_push(arena, &others, take_word(command));
		else
			break;
	}
	if (others.count) {
		while (command->count)
			vec_push(arena, &others, take_word(command));
		command->words = others.items;
		command->count = others.count;
	}
	return options;
}

const char *command_option(const command_option_vec *options, const char *names)
{
	const char *value = NULL;

	vec_foreach(option, options)
		if (name_is_listed(option->name, names))
			value = option->value;
	return value;
}

const char *command_join(struct arena *arena, struct command command, const char *separator)
{
	return text_join(arena, &(string_vec){command.words, command.count, command.count}, separator);
}
