#include "output/format/markup.h"

#include "base/text.h"

void markup_add(struct markup *markup, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vec_push(markup->arena, &markup->pieces, arena_vprintf(markup->arena, format, arguments));
	va_end(arguments);
}

const char *markup_finish(const struct markup *markup)
{
	return text_join(markup->arena, &markup->pieces, "");
}

const char *markup_replace(struct arena *arena, const char *text, const char *specials,
                           const char *const *replacements)
{
	const char *rest = text_printable(arena, text ?: "");
	string_vec pieces = {};

	for (size_t plain; rest[plain = strcspn(rest, specials)]; rest += plain + 1) {
		vec_push(arena, &pieces, arena_strndup(arena, rest, plain));
		vec_push(arena, &pieces, replacements[strchr(specials, rest[plain]) - specials]);
	}
	vec_push(arena, &pieces, rest);
	return text_join(arena, &pieces, "");
}

const char *markup_clip(struct arena *arena, const char *text, size_t most)
{
	const char *printable = text_printable(arena, text);
	size_t kept = most - strlen("...");

	if (strnlen(printable, most + 1) <= most)
		return arena_strdup(arena, printable);
	while ((printable[kept] & 0xc0) == 0x80)
		kept--;
	return arena_printf(arena, "%.*s...", (int)kept, printable);
}

const char *markup_html(struct markup *markup, const char *text)
{
	return markup_replace(markup->arena, text, "&<>\"'",
	                      (const char *const[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"});
}
