#include "output/state/accept.h"

#include <ctype.h>
#include <fnmatch.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	FINGERPRINT_DIGITS = 16
};

/* Replaces with spaces an invisible character that chat programs, wikis or concatenated files
 * leave between words. */
static void blank_out(char *text, const char *invisible)
{
	while ((text = strstr(text, invisible)))
		memset(text, ' ', strlen(invisible));
}

static char *next_word(char **line)
{
	static const char separators[] = " \t\f\v,;\"'";
	char *word;

	if (!*line)
		return NULL;
	*line += strspn(*line, separators);
	word = strsep(line, separators);
	return *word ? word : NULL;
}

static bool starts_with_month(const char *word)
{
	struct tm date;
	const char *end = strptime(word, "%b", &date);

	return end && !isalpha((uint8_t)*end);
}

static bool matches(const char *word, const char *pattern)
{
	return fnmatch(pattern, word, 0) == 0;
}

/* Recognises dates in wrong formats too: taking 31/12/2026 for the start of a reason would accept
 * the finding for ever. */
static bool looks_like_date(const char *word, const char *next)
{
	size_t digits = strspn(word, "0123456789");

	if (!digits)
		return matches(word, "*[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*") ||
		       (next && starts_with_month(word) && isdigit((uint8_t)*next)) ||
		       (next && matches(next, "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*"));
	return digits == strlen("20261231") || matches(word + digits, "[-/.][0-9]*") ||
	       (word[digits] && starts_with_month(word + digits + 1)) || (next && starts_with_month(next));
}

/* The finding stays accepted until the end of that day, in UTC. */
static bool parse_expiry(const char *word, int64_t *ret)
{
	struct tm date = {};
	const char *end = strptime(word, "%Y-%m-%d", &date);
	int day = date.tm_mday;

	if (!end || (*end && !text_is(end, ":")) || strspn(word, "0123456789") != 4)
		return false;
	*ret = timegm(&date) + DAY / SECOND;
	return date.tm_mday == day;
}

static const char *parse_line(struct accept_list *list, char *line, struct arena *arena)
{
	char *uncommented = strsep(&line, "#");
	char *fingerprint = next_word(&uncommented), *date;
	int64_t expiry = INT64_MAX, *known;

	if (!fingerprint)
		return NULL;
	if (strspn(fingerprint, "0123456789abcdefABCDEF") != FINGERPRINT_DIGITS ||
	    fingerprint[FINGERPRINT_DIGITS])
		return arena_printf(arena,
		                    "\"%.40s\" is not a fingerprint or a site, which have 16 hex digits",
		                    fingerprint);
	for (char *digit = fingerprint; *digit; digit++)
		*digit = (char)tolower(*digit);
	date = next_word(&uncommented);
	if (date && looks_like_date(date, next_word(&uncommented)) && !parse_expiry(date, &expiry))
		return arena_printf(
			arena,
			"\"%.40s\" is not an expiry date: write YYYY-MM-DD, or put # before a reason "
			"that starts like a date",
			date);
	known = table_get_string(&list->expiries, fingerprint);
	if (known)
		*known = MAX(*known, expiry);
	else
		table_set_string(&list->arena, &list->expiries, fingerprint,
		                 arena_copy(&list->arena, &expiry, sizeof(expiry)));
	return NULL;
}

const char *accept_parse(struct accept_list *list, const char *path, const char *content, size_t size,
                         struct arena *arena)
{
	struct accept_list parsed = {};
	char *rest = arena_strndup(arena, content, size);
	const char *first_nul = strlen(rest) < size ? rest + strlen(rest) : NULL;

	blank_out(rest, BYTE_ORDER_MARK);
	blank_out(rest, NO_BREAK_SPACE);
	for (int number = 1; *rest || first_nul; number++) {
		char *line = rest, *end = rest + strcspn(rest, "\r\n");
		const char *problem;

		rest = text_after(end, "\r\n") ? end + 2 : end + (*end != '\0');
		*end = '\0';
		problem = end == first_nul ? "there is a NUL byte, as in UTF-16: save the file as UTF-8"
		                           : parse_line(&parsed, line, arena);
		if (problem) {
			arena_free(&parsed.arena);
			return arena_printf(arena, "%s:%d: %s", path, number, problem);
		}
	}
	arena_free(&list->arena);
	*list = parsed;
	return NULL;
}

const char *accept_load(struct accept_list *list, const char *path, struct arena *arena)
{
	char *content;
	size_t size;
	int r = file_read(arena, path, ACCEPT_FILE_LIMIT, &content, &size);

	if (r == -EFBIG)
		return arena_printf(arena, "%s: an accept file may hold at most 1 MiB", path);
	if (r < 0)
		return arena_printf(arena, "cannot read the accept file %s: %s", path, file_problem(r));
	return accept_parse(list, path, content, size, arena);
}

bool accept_covers(const struct accept_list *list, const char *fingerprint, nsec_t wall)
{
	const int64_t *expiry = table_get_string(&list->expiries, fingerprint);

	return expiry && wall / SECOND < *expiry;
}

bool accept_covers_finding(const struct accept_list *list, const struct finding *finding, nsec_t wall)
{
	return accept_covers(list, finding->site, wall) || accept_covers(list, finding->fingerprint, wall);
}
