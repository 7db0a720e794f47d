#include "base/text.h"

#include <ctype.h>

bool text_is(const char *text, const char *wanted)
{
	return text && wanted && strcmp(text, wanted) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) &&
	       text_is(text + strlen(text) - strlen(suffix), suffix);
}

bool text_is_number(const char *text)
{
	return text && *text && !text[strspn(text, "0123456789")];
}

bool text_among(const char *text, const char *const *candidates)
{
	for (; *candidates; candidates++)
		if (text_is(text, *candidates))
			return true;
	return false;
}

const char *path_name(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

const char *text_join(struct arena *arena, const string_vec *parts, const char *separator)
{
	size_t size = 1;
	char *joined, *end;

	vec_foreach(part, parts)
		size += strlen(*part) + strlen(separator);
	joined = end = arena_alloc(arena, size);
	vec_foreach(part, parts)
		end = stpcpy(stpcpy(end, part == parts->items ? "" : separator), *part);
	return joined;
}

/* The length of the character that starts here, or 0 if it is not safe to show. mbrtowc() would need a
 * UTF-8 locale, which the hosts that we run on may not have. */
static size_t printable_length(const char *text)
{
	static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
	uint8_t lead = *text;
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	uint32_t point = lead & (0x7f >> length);

	if (lead < 0xc0 || lead > 0xf4)
		return lead >= ' ' && lead < 0x7f;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (text[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	if ((point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) || point == 0x200e ||
	    point == 0x200f || point == 0x61c || point == 0xfffe || point == 0xffff)
		return 0;
	return length;
}

static char *escape(struct arena *arena, const char *text, const char *also)
{
	size_t size = 4 * strlen(text) + 1, used = 0;
	cleanup(freep) char *escaped = must(calloc(1, size));

	while (*text) {
		size_t length = strchr(also, *text) ? 0 : printable_length(text);

		if (length)
			memcpy(escaped + used, text, length);
		used += length ? length
		               : (size_t)snprintf(escaped + used, size - used, "\\x%02x", (uint8_t)*text);
		text += MAX(length, 1);
	}
	return arena_strdup(arena, escaped);
}

const char *text_printable(struct arena *arena, const char *text)
{
	return text ? escape(arena, text, "") : NULL;
}

const char *text_shell_word(struct arena *arena, const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=@%:,./";

	if (*text && !text[strspn(text, plain)])
		return arena_strdup(arena, text);
	if (text_is(escape(arena, text, "'"), text))
		return arena_printf(arena, "'%s'", text);
	return arena_printf(arena, "$'%s'", escape(arena, text, "'\\"));
}

const char *text_shell_operand(struct arena *arena, const char *text)
{
	return arena_printf(arena, "%s%s", *text == '-' ? "-- " : "", text_shell_word(arena, text));
}

const char *text_escape(struct arena *arena, const char *text)
{
	return escape(arena, text, "\\");
}

const char *text_unescape(struct arena *arena, const char *text)
{
	char *bytes = arena_alloc(arena, strlen(text) + 1);

	for (char *end = bytes; *text; end++) {
		*end = *text++;
		if (*end != '\\')
			continue;
		if (text[0] != 'x' || !isxdigit((uint8_t)text[1]) || !isxdigit((uint8_t)text[2]))
			return NULL;
		*end = (char)strtol((const char[]){text[1], text[2], 0}, NULL, 16);
		if (!*end)
			return NULL;
		text += 3;
	}
	return bytes;
}

const char *signal_name(struct arena *arena, int signal)
{
	const char *name = sigabbrev_np(signal);

	return name ? arena_printf(arena, "SIG%s", name) : arena_printf(arena, "signal %d", signal);
}
