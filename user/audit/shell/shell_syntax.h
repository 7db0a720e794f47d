/* The syntax tree and parser for POSIX shell, with the bash extensions that scripts commonly use. */
#pragma once

#include "base/arena.h"

enum {
	SHELL_DEEPEST_NESTING = 100
};

/* Separates the items of "$@" or of an array inside one string. */
#define ITEM_BREAK "\x02"

enum word_part_type {
	PART_TEXT,
	PART_PARAMETER, /* ${text[subscript] operation operand} */
	PART_COMMAND,
	PART_ARITHMETIC,
};

struct word_part {
	enum word_part_type type;
	bool quoted;
	const char *text;
	const char *subscript;
	const char *operation;
	struct shell_word *operand;
	struct shell_node *command;
};

struct shell_word {
	VEC(struct word_part) parts;
	int line;
	bool is_array; /* NAME=(...) */
};

enum shell_node_type {
	SHELL_SIMPLE,
	SHELL_LIST,
	SHELL_CHAIN, /* of && and || */
	SHELL_PIPELINE,
	SHELL_SUBSHELL,
	SHELL_IF, /* condition, body, condition, body, ..., and perhaps an else */
	SHELL_WHILE,
	SHELL_UNTIL,
	SHELL_FOR,
	SHELL_CASE, /* each child has patterns as its words, and its body as its child */
	SHELL_FUNCTION,
};

struct shell_node {
	enum shell_node_type type;
	int line;
	const char *name; /* of a function or a loop's variable */
	VEC(struct shell_word *) words;
	VEC(struct shell_node *) children;
	VEC(struct shell_word *) redirections;
	struct shell_word *input;          /* a here-document */
	const struct shell_word *new_file; /* that of the redirections which empties a file for the output */
	bool input_redirected;
	bool output_redirected;
	bool negated;
	bool background;
	bool after_or;      /* in a chain, it follows || and not && */
	bool falls_through; /* an item of a case that ends in ;& or ;;& */
};

struct shell_script {
	struct shell_node *body; /* up to the problem, if there is one */
	const char *problem;
	int problem_line;
};

struct shell_script shell_parse(struct arena *arena, const char *text, int first_line);

/* The length of the variable name that the text starts with. */
size_t shell_name_length(const char *text);
/* Whether the word starts with NAME=, NAME+= or NAME[...]=. In text given to eval, a part of the name may be
 * unknown. */
bool shell_word_assigns(const struct shell_word *word);
