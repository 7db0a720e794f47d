#include "systemd/unit_name.h"

#include <ctype.h>

#include "base/text.h"

static const char name_characters[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ:-_.\\@";

const char *unit_name_type(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && text_in(dot + 1, "service", "socket", "target", "timer", "path", "mount", "automount",
	                      "swap", "device", "slice", "scope")
	               ? dot + 1
	               : NULL;
}

bool unit_name_is_valid(const char *name)
{
	size_t length = strspn(name, name_characters);

	return !name[length] && length <= LONGEST_UNIT_NAME && name[0] != '@' && unit_name_type(name) &&
	       unit_name_type(name) > name + 1;
}

bool unit_name_is_template(const char *name)
{
	const char *at = strchr(name, '@');

	return at && at + 1 == strrchr(name, '.');
}

static const char *stem(struct arena *arena, const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? arena_strndup(arena, name, dot - name) : name;
}

const char *unit_name_prefix(struct arena *arena, const char *name)
{
	const char *at = strchr(name, '@');

	return at ? arena_strndup(arena, name, at - name) : stem(arena, name);
}

const char *unit_name_instance(struct arena *arena, const char *name)
{
	const char *at = strchr(name, '@');

	return at ? stem(arena, at + 1) : NULL;
}

const char *unit_name_with_instance(struct arena *arena, const char *name, const char *instance)
{
	return arena_printf(arena, "%s@%s%s", unit_name_prefix(arena, name), instance,
	                    strrchr(name, '.') ?: "");
}

const char *unit_name_with_type(struct arena *arena, const char *name, const char *type)
{
	return arena_printf(arena, "%s.%s", stem(arena, name), type);
}

static const char *escape(struct arena *arena, const char *text, bool is_path)
{
	char *escaped = arena_alloc(arena, 4 * strlen(text) + 1);
	char *end = escaped;

	for (; *text; text++) {
		bool plain = is_path ? isalnum((unsigned char)*text) || strchr(":_.", *text)
		                     : strchr(name_characters, *text) || strchr("*?[]!", *text);

		if (*text == '/' && is_path && (end == escaped || text[1] == '/' || !text[1]))
			continue;
		if (*text == '/')
			*end++ = '-';
		else if (plain || *text == UNKNOWN_TEXT[0])
			*end++ = *text;
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
	}
	return is_path && !*escaped ? "-" : escaped;
}

static const char *unescape(struct arena *arena, const char *text)
{
	char *plain = arena_alloc(arena, strlen(text) + 1);

	for (char *end = plain; *text; text++) {
		if (text_after(text, "\\x") && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3])) {
			*end++ = (char)strtol((char[]){text[2], text[3], 0}, NULL, 16);
			text += 3;
		} else {
			*end++ = (char)(*text == '-' ? '/' : *text);
		}
	}
	return plain;
}

const char *unit_name_from_argument(struct arena *arena, const char *argument)
{
	const char *name = escape(arena, argument, argument[0] == '/');

	if (argument[0] == '/')
		return arena_printf(arena, "%s.%s", name, text_after(argument, "/dev/") ? "device" : "mount");
	if (unit_name_type(name) || strpbrk(name, "*?["))
		return name;
	return arena_printf(arena, "%s.service", name);
}

const char *unit_name_from_dependency(struct arena *arena, const char *unit, const char *word)
{
	const char *name = unit_specifiers_expand(arena, unit, word);

	if (!unit_name_is_template(name))
		return name;
	return unit_name_with_instance(arena, name,
	                               unit_name_instance(arena, unit) ?: unit_name_prefix(arena, unit));
}

static const char *specifier(struct arena *arena, const char *unit, char letter)
{
	static const char *const fixed[128] = {
		['%'] = "%",    ['t'] = "/run", ['S'] = "/var/lib", ['C'] = "/var/cache", ['L'] = "/var/log",
		['E'] = "/etc", ['T'] = "/tmp", ['V'] = "/var/tmp", ['h'] = "/root",      ['u'] = "root",
		['g'] = "root", ['U'] = "0",    ['G'] = "0",        ['D'] = "/usr/share",
	};
	const char *prefix = unit_name_prefix(arena, unit);
	const char *instance = unit_name_instance(arena, unit);
	const char *last = strrchr(prefix, '-') ? strrchr(prefix, '-') + 1 : prefix;

	switch (letter) {
	case 'n':
		return unit;
	case 'N':
		return stem(arena, unit);
	case 'p':
		return prefix;
	case 'P':
		return unescape(arena, prefix);
	case 'i':
		return instance ?: "";
	case 'I':
		return unescape(arena, instance ?: "");
	case 'j':
		return last;
	case 'J':
		return unescape(arena, last);
	case 'f':
		return arena_printf(arena, "/%s", unescape(arena, instance ?: prefix));
	default:
		return fixed[letter & 127] ?: UNKNOWN_TEXT;
	}
}

const char *unit_specifiers_expand(struct arena *arena, const char *unit, const char *text)
{
	string_vec parts = {};

	for (const char *percent; (percent = strchr(text, '%'));) {
		bool names_one = percent[1] == '%' || isalnum((unsigned char)percent[1]);

		vec_push(arena, &parts, arena_strndup(arena, text, percent - text));
		vec_push(arena, &parts, names_one ? specifier(arena, unit, percent[1]) : "%");
		text = percent + 1 + names_one;
	}
	if (!parts.count)
		return text;
	vec_push(arena, &parts, text);
	return text_join(arena, &parts, "");
}
