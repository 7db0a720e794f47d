#include "cli/defaults_file.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>
#include <systemd/sd-daemon.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "output/reporter.h"

#define OPTIONS "HANGSNOOP_OPTIONS"
#define BLANKS " \t"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
	LARGEST_FILE = 64 << 10
};

struct parser {
	struct arena *arena;
	const char *at;
	int line;
	string_vec assignments;
	string_vec problems;
	const char *options; /* the latest value of HANGSNOOP_OPTIONS */
	int options_line;
};

static void printf_like(3) complain(struct parser *parser, int line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(
		parser->arena, &parser->problems,
		arena_printf(parser->arena, "%d: %s", line, arena_vprintf(parser->arena, format, arguments)));
	va_end(arguments);
}

/* Ends every line with \n, and undoes what word processors and web pages do to text that is copied. */
static const char *plain_text(struct arena *arena, const char *text)
{
	static const char *const replacements[][2] = {
		{"\r\n", "\n"},   {"\r", "\n"},     {"\ufeff", ""},  {"\u200b", ""},  {"\u00a0", " "},
		{"\u201c", "\""}, {"\u201d", "\""}, {"\u2018", "'"}, {"\u2019", "'"},
	};
	char *plain = arena_alloc(arena, strlen(text) + 1), *end = plain;

	while (*text) {
		size_t i = 0;

		while (i < ARRAY_SIZE(replacements) && !text_after(text, replacements[i][0]))
			i++;
		if (i == ARRAY_SIZE(replacements)) {
			*end++ = *text++;
		} else {
			end = stpcpy(end, replacements[i][1]);
			text += strlen(replacements[i][0]);
		}
	}
	return plain;
}

static void skip_blanks(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
}

/* Returns the value as it is written, without a comment that follows it. Its quotes and backslashes are left
 * to systemd, for which a quote after unquoted text does not carry the value on to the next line. */
static const char *read_value(struct parser *parser)
{
	const char *start = parser->at + strspn(parser->at, BLANKS), *end = start, *at;
	bool has_bare_text = false;
	int first_line = parser->line;
	char quote = 0;

	for (at = start; *at && (*at != '\n' || (quote && !has_bare_text)); at++) {
		if (!quote && *at == '#' && isblank(at[-1]))
			break;
		if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote = (char)(quote ? 0 : *at);
		else
			has_bare_text |= !quote && !isblank(*at);
		if (!isblank(*at))
			end = at + 1;
		if (*at == '\\' && at[1] && quote != '\'')
			end = ++at + 1;
		parser->line += *at == '\n';
	}
	if (quote)
		complain(parser, first_line, "a quote is not closed: add the closing %c", quote);
	parser->at = at;
	return arena_printf(parser->arena, "%.*s%.*s", (int)(end - start), start, quote && !has_bare_text,
	                    &quote);
}

static bool is_utf8(const char *text)
{
	json_t *string = json_string(text);

	json_decref(string);
	return string != NULL;
}

static const char *first_word(const char *value)
{
	return value + strspn(value, BLANKS "\"'\n");
}

static void assign(struct parser *parser, int line, const char *name, const char *value)
{
	if (!is_utf8(value)) {
		complain(parser, line, "%s is ignored, as its value is not UTF-8: save the file as UTF-8",
		         name);
	} else if (strcasecmp(name, OPTIONS) == 0) {
		if (parser->options && *first_word(parser->options))
			complain(parser, parser->options_line,
			         "these options are ignored, as line %d sets " OPTIONS
			         " again: keep one line, "
			         "with all the options",
			         line);
		if (strchr(value, '$'))
			complain(parser, line,
			         "%.*s is not expanded, since no shell reads this file: write its value",
			         (int)strspn(strchr(value, '$'), "${}()" NAME_CHARACTERS),
			         strchr(value, '$'));
		parser->options = value;
		parser->options_line = line;
	} else {
		/* Other variables, such as TZ, have their uses. */
		if (*first_word(value) == '-' ||
		    (strcasestr(name, "HANGSNOOP") && !text_is(name, "HANGSNOOP_DEBUG")))
			complain(parser, line, "hangsnoop does not read %s: options go in " OPTIONS, name);
		vec_push(parser->arena, &parser->assignments,
		         arena_printf(parser->arena, "%s=%s\n", name, value));
	}
}

/* Stops at the end of the line, or at a comment. */
static void parse_line(struct parser *parser)
{
	int line = parser->line;
	const char *name;
	bool is_exported;

	skip_blanks(parser);
	if (strchr("#;\n", *parser->at))
		return;
	is_exported = text_after(parser->at, "export ") || text_after(parser->at, "export\t");
	if (is_exported)
		parser->at += strlen("export");
	skip_blanks(parser);
	name = arena_strndup(parser->arena, parser->at, strspn(parser->at, NAME_CHARACTERS));
	parser->at += strlen(name);
	skip_blanks(parser);
	if (is_exported && strchr("#\n", *parser->at))
		return;
	if (!*name || isdigit(*name) || *parser->at != '=') {
		complain(parser, line, "this line is ignored: write it like " OPTIONS "=\"--min-age 1min\"");
		return;
	}
	parser->at++;
	assign(parser, line, name, read_value(parser));
}

struct converted_defaults defaults_file_parse(struct arena *arena, const char *content, size_t size)
{
	struct parser parser = {arena, plain_text(arena, arena_strndup(arena, content, size)), .line = 1};

	if (memchr(content, 0, size)) {
		complain(&parser, 1,
		         "the file is ignored, as it has NUL bytes, like UTF-16: save it as UTF-8");
		parser.at = "";
	}
	for (; *parser.at; parser.line++) {
		parse_line(&parser);
		parser.at = strchrnul(parser.at, '\n');
		parser.at += *parser.at == '\n';
	}
	/* An empty value, as in the file that is installed, would override a drop-in's Environment=. */
	if (parser.options && *first_word(parser.options))
		vec_push(arena, &parser.assignments, arena_printf(arena, OPTIONS "=%s\n", parser.options));
	return (struct converted_defaults){text_join(arena, &parser.assignments, ""), parser.problems};
}

int defaults_file_convert(const char *from, const char *to)
{
	cleanup(arena_free) struct arena arena = {};
	struct converted_defaults defaults;
	char *content = "";
	size_t size = 0;
	int r = file_read(&arena, from, LARGEST_FILE, &content, &size);

	/* The prefix is the priority in the journal. */
	if (r < 0 && r != -ENOENT)
		fprintf(stderr, SD_ERR "%s is ignored: %s\n", from, file_problem(r));
	defaults = defaults_file_parse(&arena, content, size);
	vec_foreach(problem, &defaults.problems)
		fprintf(stderr, SD_ERR "%s:%s\n", from, *problem);
	r = file_replace(to, defaults.environment, strlen(defaults.environment), 0600, false);
	if (r < 0)
		log_errno(r, "%s is ignored: cannot write %s", from, to);
	return r < 0 ? EXIT_UNKNOWN : EXIT_CLEAN;
}
