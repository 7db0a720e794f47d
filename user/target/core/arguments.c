/* exec leaves these on the stack, from the lowest address up: argc, argv, envp, the auxiliary vector, the
 * bytes of AT_RANDOM, and the strings. */
#include "target/core/arguments.h"

#include <elf.h>

#include "base/text.h"

enum {
	MOST_WORDS = 8192, /* from argc up to the random bytes */
	LONGEST_ARGUMENTS = 4096
};

/* Returns argc, or 0. Of the words below the auxiliary vector, only argc is small and not 0. */
static uint64_t find_argv(struct core *core, struct arena *arena, uint64_t *ret_first)
{
	uint64_t top = core->file.random_bytes & -sizeof(uint64_t);
	const struct mapping *stack = mapping_find(&core->space.mappings, top);
	size_t count = stack ? MIN((top - stack->start) / sizeof(uint64_t), MOST_WORDS) : 0, at = count;
	uint64_t *words = arena_array(arena, uint64_t, count + 2);

	address_space_read(&core->space, top - count * sizeof(*words), words, count * sizeof(*words));
	while (at && !(words[at] == AT_RANDOM && words[at + 1] == core->file.random_bytes))
		at--;
	for (at -= MIN(at, core->file.random_place); at--;)
		if (words[at] && words[at] < MOST_WORDS) {
			*ret_first = words[at + 1];
			return words[at];
		}
	return 0;
}

static char *without_final_spaces(char *text)
{
	for (size_t length = strlen(text); length && text[length - 1] == ' ';)
		text[--length] = '\0';
	return text;
}

const char *core_read_arguments(struct core *core, struct arena *arena)
{
	char *noted = without_final_spaces(arena_strdup(arena, core->file.arguments));
	char *text = arena_alloc(arena, LONGEST_ARGUMENTS + 1);
	uint64_t first = 0, left = find_argv(core, arena, &first);

	if (left)
		address_space_read(&core->space, first, text, LONGEST_ARGUMENTS);
	for (char *at = text; at < text + LONGEST_ARGUMENTS && left; at++)
		if (!*at && --left)
			*at = ' ';
	/* A program may have moved its arguments, to give itself a title. */
	return text_after(text, noted) ? without_final_spaces(text) : noted;
}
