#include <ctype.h>

#include "audit/shell/shell_parser.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	/* Bounds the look-ahead at each "((", so that parsing takes linear time. */
	LONGEST_ARITHMETIC = 1024
};

static const char word_ends[] = " \t\n;&|<>()";

static void read_parts(struct parser *parser, struct shell_word *word, const char *ends, bool quoted);

size_t shell_name_length(const char *text)
{
	size_t length = 0;

	while (text[length] == '_' || (length ? isalnum : isalpha)((unsigned char)text[length]))
		length++;
	return length;
}

static bool closes_subscript(const struct shell_word *word)
{
	vec_foreach(part, &word->parts)
		if (part->type == PART_TEXT && !part->quoted &&
		    (strstr(part->text, "]=") || strstr(part->text, "]+=")))
			return true;
	return false;
}

bool shell_word_assigns(const struct shell_word *word)
{
	const struct word_part *first = word->parts.items;
	const char *end;

	if (!first || first->type != PART_TEXT || first->quoted || isdigit((unsigned char)first->text[0]))
		return false;
	for (end = first->text; isalnum((unsigned char)*end) || *end == '_' || *end == UNKNOWN_TEXT[0];)
		end++;
	return end > first->text &&
	       (*end == '=' || text_after(end, "+=") || (*end == '[' && closes_subscript(word)));
}

int parser_line(struct parser *parser)
{
	for (; !parser->problem && parser->counted < parser->at; parser->counted++)
		parser->line += *parser->counted == '\n';
	return parser->line;
}

void parser_fail(struct parser *parser, const char *problem)
{
	if (!parser->problem) {
		parser->problem_line = parser_line(parser);
		parser->problem = problem;
	}
	parser->at = "";
}

bool parser_descend(struct parser *parser)
{
	if (++parser->depth > SHELL_DEEPEST_NESTING)
		parser_fail(parser, "it nests over 100 deep");
	return !parser->problem;
}

bool parser_accept(struct parser *parser, const char *text)
{
	const char *rest = text_after(parser->at, text);

	parser->at = rest ?: parser->at;
	return rest;
}

void parser_skip_blanks(struct parser *parser)
{
	do
		parser->at += strspn(parser->at, " \t");
	while (parser_accept(parser, "\\\n"));
	if (*parser->at == '#')
		parser->at = strchrnul(parser->at, '\n');
}

static void add_text(struct parser *parser, struct shell_word *word, const char *text, size_t length,
                     bool quoted)
{
	vec_push(parser->arena, &word->parts,
	         (struct word_part){PART_TEXT, quoted, .text = arena_strndup(parser->arena, text, length)});
}

/* A parser for a piece cut out of the outer parser's text, such as a here-document. */
static struct parser nested(const struct parser *outer, const char *text, int line)
{
	return (struct parser){outer->arena, text, text, line, .depth = outer->depth};
}

static void read_here_document(struct parser *parser, const struct here_document *document)
{
	const char *start = parser->at, *end;
	int line = document->body->line = parser_line(parser);
	struct parser inner;

	for (end = start; *end; end = parser->at) {
		const char *first = end + (document->strip_tabs ? strspn(end, "\t") : 0);
		const char *stop = strchrnul(first, '\n');

		parser->at = stop + !!*stop;
		if (text_after(first, document->delimiter) == stop)
			break;
	}
	if (document->literal) {
		add_text(parser, document->body, start, end - start, true);
		return;
	}
	inner = nested(parser, arena_strndup(parser->arena, start, end - start), line);
	read_parts(&inner, document->body, "", true);
	if (inner.problem)
		parser_fail(parser, inner.problem);
}

void parser_skip_lines(struct parser *parser)
{
	for (parser_skip_blanks(parser); parser_accept(parser, "\n"); parser_skip_blanks(parser)) {
		vec_foreach(document, &parser->pending)
			read_here_document(parser, document);
		parser->pending.count = 0;
	}
}

const char *parser_skip_parentheses(struct parser *parser)
{
	const char *start = parser->at;
	int open = 0;

	do {
		if (!*parser->at) {
			parser_fail(parser, "a parenthesis is never closed");
			return "";
		}
		open += (*parser->at == '(') - (*parser->at == ')');
		parser->at++;
	} while (open > 0);
	return arena_strndup(parser->arena, start, parser->at - start);
}

bool parser_at_arithmetic(const struct parser *parser)
{
	const char *text = text_after(parser->at, "((");
	bool is_literal = true;
	int open = 1;

	for (size_t i = 0; text && i < LONGEST_ARITHMETIC; i++) {
		open += (text[i] == '(') - (text[i] == ')');
		if (!text[i] || !open)
			return !text[i] || text[i + 1] == ')';
		/* Two words in a row are a command, which dash runs in two subshells. */
		is_literal &= !strchr("$`", text[i]);
		if (is_literal && isalpha((unsigned char)text[i]) && text[i + 1] == ' ' &&
		    isalpha((unsigned char)text[i + 2]))
			return false;
	}
	return false;
}

static void expect_close(struct parser *parser, const char *close)
{
	if (!parser_accept(parser, close))
		parser_fail(parser, arena_printf(parser->arena, "a closing %s is missing", close));
}

static struct shell_node *read_substitution(struct parser *parser)
{
	struct shell_node *command = parser_list(parser);

	expect_close(parser, ")");
	return command;
}

static void read_backquotes(struct parser *parser, struct shell_word *word, bool quoted)
{
	int line = parser_line(parser);
	VEC(char) text = {};
	struct parser inner;

	for (; *parser->at && *parser->at != '`'; parser->at++) {
		if (*parser->at == '\\' && parser->at[1] && strchr(quoted ? "$`\\\"" : "$`\\", parser->at[1]))
			parser->at++;
		vec_push(parser->arena, &text, *parser->at);
	}
	vec_push(parser->arena, &text, 0);
	expect_close(parser, "`");
	inner = nested(parser, text.items, line);
	vec_push(parser->arena, &word->parts,
	         (struct word_part){PART_COMMAND, quoted, .command = parser_all(&inner)});
	if (inner.problem)
		parser_fail(parser, inner.problem);
}

static const char *take_text(struct parser *parser, size_t length)
{
	parser->at += length;
	return arena_strndup(parser->arena, parser->at - length, length);
}

static size_t parameter_length(const char *text)
{
	return shell_name_length(text) ?: *text && strchr("0123456789@*#?$!-", *text);
}

static size_t subscript_length(const char *text)
{
	size_t length = 0;

	for (int open = 0; text[length] && (open || text[length] != ']'); length++)
		open += (text[length] == '[') - (text[length] == ']');
	return length;
}

static void read_braces(struct parser *parser, struct word_part *part)
{
	static const char *const operators[] = {":-", ":=", ":+", ":?", "##", "%%",
	                                        "-",  "=",  "+",  "?",  "#",  "%"};
	bool indirect = (*parser->at == '#' || *parser->at == '!') && parser->at[1] != '}';

	parser->at += indirect;
	part->text = take_text(parser, strspn(parser->at, "0123456789") ?: parameter_length(parser->at));
	if (parser_accept(parser, "[")) {
		part->subscript = take_text(parser, subscript_length(parser->at));
		expect_close(parser, "]");
	}
	for (size_t i = 0; i < ARRAY_SIZE(operators) && !part->operation; i++)
		if (parser_accept(parser, operators[i]))
			part->operation = operators[i];
	if (indirect || (!part->operation && *parser->at != '}'))
		part->operation = "other";
	part->operand = arena_new(parser->arena, struct shell_word);
	/* Quotes around the whole of "${x%pattern}" do not quote the pattern. */
	read_parts(parser, part->operand, "}",
	           part->quoted && part->operation && strpbrk(part->operation, "-=+?"));
	expect_close(parser, "}");
}

/* The text of $'...'. An escape that gives a character by its number makes that character unknown. */
static const char *read_escaped_text(struct parser *parser)
{
	static const char letters[] = "nrt\\'\"", meanings[] = "\n\r\t\\'\"" UNKNOWN_TEXT;
	VEC(char) text = {};

	for (; *parser->at && *parser->at != '\''; parser->at++) {
		char byte = *parser->at;

		if (byte == '\\' && parser->at[1])
			byte = meanings[strchrnul(letters, *++parser->at) - letters];
		vec_push(parser->arena, &text, byte);
	}
	vec_push(parser->arena, &text, 0);
	expect_close(parser, "'");
	return text.items;
}

static void read_dollar(struct parser *parser, struct shell_word *word, bool quoted)
{
	struct word_part part = {.type = PART_PARAMETER, .quoted = quoted};

	if (parser_at_arithmetic(parser)) {
		part.type = PART_ARITHMETIC;
		part.text = parser_skip_parentheses(parser);
	} else if (parser_accept(parser, "(")) {
		part.type = PART_COMMAND;
		part.command = read_substitution(parser);
	} else if (parser_accept(parser, "{")) {
		read_braces(parser, &part);
	} else if (parameter_length(parser->at)) {
		part.text = take_text(parser, parameter_length(parser->at));
	} else if (!quoted && parser_accept(parser, "'")) {
		part = (struct word_part){PART_TEXT, true, .text = read_escaped_text(parser)};
	} else if (parser_accept(parser, "[")) {
		part.type = PART_ARITHMETIC;
		part.text = take_text(parser, subscript_length(parser->at));
		expect_close(parser, "]");
	} else {
		part = (struct word_part){PART_TEXT, quoted,
		                          .text = !quoted && *parser->at == '"' ? "" : "$"};
	}
	vec_push(parser->arena, &word->parts, part);
}

static void read_escape(struct parser *parser, struct shell_word *word, bool quoted)
{
	if (parser_accept(parser, "\n"))
		return;
	if (*parser->at && (!quoted || strchr("$`\\\"}", *parser->at)))
		add_text(parser, word, parser->at++, 1, true);
	else
		add_text(parser, word, "\\", 1, true);
}

static void read_parts(struct parser *parser, struct shell_word *word, const char *ends, bool quoted)
{
	parser_descend(parser);
	while (*parser->at && !strchr(ends, *parser->at)) {
		size_t length = 1;

		if (parser_accept(parser, "\\")) {
			read_escape(parser, word, quoted);
		} else if (parser_accept(parser, "$")) {
			read_dollar(parser, word, quoted);
		} else if (parser_accept(parser, "`")) {
			read_backquotes(parser, word, quoted);
		} else if (*ends && parser_accept(parser, "\"")) {
			if (*parser->at == '"')
				add_text(parser, word, "", 0, true);
			read_parts(parser, word, "\"", true);
			expect_close(parser, "\"");
		} else if (!quoted && parser_accept(parser, "'")) {
			length = strcspn(parser->at, "'");
			add_text(parser, word, parser->at, length, true);
			parser->at += length;
			expect_close(parser, "'");
		} else {
			while (!strchr("\\$`\"'", parser->at[length]) && !strchr(ends, parser->at[length]))
				length++;
			add_text(parser, word, parser->at, length, quoted);
			parser->at += length;
		}
	}
	parser->depth--;
}

static void read_array(struct parser *parser, struct shell_word *word)
{
	const char *separator = parser->at[-3] == '+' ? ITEM_BREAK : "";

	for (parser_skip_lines(parser); !strchr(word_ends, *parser->at); parser_skip_lines(parser)) {
		add_text(parser, word, separator, 1, true);
		read_parts(parser, word, word_ends, false);
		separator = ITEM_BREAK;
	}
	expect_close(parser, ")");
}

struct shell_word *parser_word(struct parser *parser)
{
	struct shell_word word = {};

	parser_skip_blanks(parser);
	word.line = parser_line(parser);
	if (parser_accept(parser, "<(") || parser_accept(parser, ">(")) {
		vec_push(parser->arena, &word.parts,
		         (struct word_part){PART_COMMAND, true, .command = read_substitution(parser)});
		vec_push(parser->arena, &word.parts, (struct word_part){PART_ARITHMETIC, true, .text = ""});
	} else if (strchr(word_ends, *parser->at)) {
		return NULL;
	}
	read_parts(parser, &word, word_ends, false);
	if (*parser->at == '(' && shell_word_assigns(&word) && parser->at[-1] == '=') {
		parser->at++;
		word.is_array = true;
		read_array(parser, &word);
	}
	/* An extended pattern such as @(a|b) is taken to be unknown. */
	while (*parser->at == '(' && strchr("@!?+*", parser->at[-1])) {
		parser_skip_parentheses(parser);
		vec_push(parser->arena, &word.parts, (struct word_part){PART_ARITHMETIC, .text = ""});
		read_parts(parser, &word, word_ends, false);
	}
	return arena_copy(parser->arena, &word, sizeof(word));
}
