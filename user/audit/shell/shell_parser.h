/* The shell parser's internals, shared by its two halves: shell_words.c and shell_grammar.c. */
#pragma once

#include "audit/shell/shell_syntax.h"

struct here_document {
	const char *delimiter;
	bool literal;
	bool strip_tabs;
	struct shell_word *body;
};

struct parser {
	struct arena *arena;
	const char *at;
	const char *counted; /* `line` is the line number at this position */
	int line;
	int depth;
	VEC(struct here_document) pending; /* here-documents whose bodies follow the next newline */
	const char *problem;
	int problem_line;
};

int parser_line(struct parser *parser);
/* Also moves to the end of the text, so that every loop ends. */
void parser_fail(struct parser *parser, const char *problem);
/* Increments `depth`, and fails if the nesting is too deep. The caller decrements it in either case. */
bool parser_descend(struct parser *parser);
bool parser_accept(struct parser *parser, const char *text);
void parser_skip_blanks(struct parser *parser);
void parser_skip_lines(struct parser *parser);
/* Whether "((" begins arithmetic here, and not a subshell inside another, as in ((a) | b). */
bool parser_at_arithmetic(const struct parser *parser);
/* Steps over "(...)" and returns it. */
const char *parser_skip_parentheses(struct parser *parser);

/* NULL at an operator or the end. */
struct shell_word *parser_word(struct parser *parser);
struct shell_node *parser_list(struct parser *parser);
/* Parses commands up to the end of the text, and fails if anything is left over. */
struct shell_node *parser_all(struct parser *parser);
