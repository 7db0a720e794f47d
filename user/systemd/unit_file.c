#include "systemd/unit_file.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "systemd/unit_name.h"

static const char blanks[] = " \t\n\r";

/* A line ends at LF, CR or NUL. One terminator may hold an LF and a CR in either order, and then a NUL. */
static const char *skip_line_end(const char *at, const char *end)
{
	bool seen_lf = false, seen_cr = false;

	for (; at < end; at++) {
		if (!*at)
			return at + 1;
		if (*at == '\n' && !seen_lf)
			seen_lf = true;
		else if (*at == '\r' && !seen_cr)
			seen_cr = true;
		else
			break;
	}
	return at;
}

static char *strip(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(blanks, text[length - 1]))
		text[--length] = 0;
	return text + strspn(text, blanks);
}

static void parse_line(struct arena *arena, struct unit_file *file, const char **section, char *text,
                       int line)
{
	char *equals;

	text = strip(text);
	if (text[0] == '[') {
		if (!text_ends(text, "]")) {
			file->problem = "its section header does not end in ]";
			file->problem_line = line;
			return;
		}
		text[strlen(text) - 1] = 0;
		*section = text + 1;
		return;
	}
	if (text_after(text, ".include ") || text_after(text, ".include\t")) {
		vec_push(arena, &file->assignments,
		         (struct assignment){"", UNIT_FILE_INCLUDE, strip(text + strlen(UNIT_FILE_INCLUDE)),
		                             line});
		return;
	}
	equals = strchr(text, '=');
	if (!*section || !equals || equals == text)
		return;
	*equals = 0;
	vec_push(arena, &file->assignments,
	         (struct assignment){*section, strip(text), strip(equals + 1), line});
}

static bool ends_in_escape(const char *text, size_t length)
{
	size_t backslashes = 0;

	while (backslashes < length && text[length - 1 - backslashes] == '\\')
		backslashes++;
	return backslashes % 2;
}

struct unit_file unit_file_parse(struct arena *arena, const char *text, size_t size)
{
	struct unit_file file = {};
	char *joined = arena_alloc(arena, size + 2), *fill = joined;
	const char *end = text + size, *section = NULL;
	bool mark_seen = false;
	int line = 0, first_line = 0;

	if (size >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
		return (struct unit_file){.problem = "it is UTF-16, and systemd reads only UTF-8",
		                          .problem_line = 1};
	for (const char *stop; text < end && !file.problem; text = skip_line_end(stop, end)) {
		const char *first = text;

		for (stop = text; stop < end && *stop && *stop != '\n' && *stop != '\r';)
			stop++;
		line++;
		while (first < stop && (*first == ' ' || *first == '\t'))
			first++;
		/* A comment is dropped even between continued lines, and is never continued itself. */
		if (first < stop && (*first == '#' || *first == ';'))
			continue;
		if (!mark_seen && stop - text >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3)) {
			mark_seen = true;
			text += 3;
		}
		if (fill == joined)
			first_line = line;
		fill = mempcpy(fill, text, stop - text);
		if (ends_in_escape(text, stop - text)) {
			fill[-1] = ' ';
			continue;
		}
		parse_line(arena, &file, &section, joined, first_line);
		joined = ++fill;
	}
	if (fill != joined)
		parse_line(arena, &file, &section, joined, first_line);
	return file;
}

string_vec unit_file_split(struct arena *arena, const char *value)
{
	string_vec words = {};
	char *rest = arena_strdup(arena, value);

	for (const char *word; (word = strtok_r(rest, blanks, &rest));)
		vec_push(arena, &words, word);
	return words;
}

/* Decodes the escape that follows a backslash. Returns its length without the backslash, or 0
 * if it is not valid. */
static int decode_escape(const char *text, char *ret)
{
	static const char letters[] = "abfnrtvs\\\"'", meanings[] = "\a\b\f\n\r\t\v \\\"'";
	const char *letter = *text ? strchr(letters, *text) : NULL;
	char digits[4] = {};

	if (letter) {
		*ret = meanings[letter - letters];
		return 1;
	}
	memcpy(digits, text, strnlen(text, 3));
	if (digits[0] == 'x' && isxdigit((unsigned char)digits[1]) && isxdigit((unsigned char)digits[2]))
		*ret = (char)strtol(digits + 1, NULL, 16);
	else if (strspn(digits, "01234567") == 3 && digits[0] <= '3')
		*ret = (char)strtol(digits, NULL, 8);
	else
		return 0;
	return *ret ? 3 : 0;
}

const char *unit_file_next_word(struct arena *arena, const char **cursor)
{
	const char *at = *cursor += strspn(*cursor, blanks);
	VEC(char) word = {};
	char quote = 0;

	if (!*at)
		return NULL;
	for (; *at && (quote || !strchr(blanks, *at)); at++) {
		char byte = *at;
		int taken;

		if (byte == '\\' && (taken = decode_escape(at + 1, &byte))) {
			at += taken;
		} else if (*at == '\\' && at[1]) {
			vec_push(arena, &word, '\\');
			byte = *++at;
		} else if (quote ? *at == quote : *at == '"' || *at == '\'') {
			quote = (char)(quote ? 0 : *at);
			continue;
		}
		vec_push(arena, &word, byte);
	}
	if (quote)
		return NULL;
	*cursor = at + strspn(at, blanks);
	vec_push(arena, &word, 0);
	return word.items;
}

static int line_that_lists(const char *path, const char *unit, const char *key, const char *word)
{
	cleanup(arena_free) struct arena arena = {};
	struct unit_file file;
	size_t size;
	char *text;

	if (file_read(&arena, path, UNIT_FILE_LIMIT, &text, &size) < 0)
		return 0;
	file = unit_file_parse(&arena, text, size);
	vec_foreach(assignment, &file.assignments) {
		string_vec words;

		if (!text_is(assignment->key, key))
			continue;
		/* systemd ignores After= and Before= outside [Unit]. */
		if (text_in(key, "After", "Before") && !text_is(assignment->section, "Unit"))
			continue;
		words = unit_file_split(&arena, assignment->value);
		vec_foreach(listed, &words)
			if (text_is(unit_name_from_dependency(&arena, unit, *listed), word))
				return assignment->line;
	}
	return 0;
}

bool unit_file_find_word(struct arena *arena, const string_vec *paths, const char *unit, const char *key,
                         const char *word, const char **ret_path, int *ret_line)
{
	vec_foreach(path, paths) {
		int line = line_that_lists(*path, unit, key, word);

		if (line) {
			*ret_path = arena_strdup(arena, *path);
			*ret_line = line;
			return true;
		}
	}
	return false;
}
