/* Builds text in a language such as HTML or DOT, in which untrusted strings must be escaped. */
#pragma once

#include "base/arena.h"

struct markup {
	struct arena *arena;
	string_vec pieces;
};

/* Escapes nothing. */
void markup_add(struct markup *markup, const char *format, ...) printf_like(2);
const char *markup_finish(const struct markup *markup);
/* Makes the text printable, and replaces each of the special characters with the string at its index. */
const char *markup_replace(struct arena *arena, const char *text, const char *specials,
                           const char *const *replacements);
/* Makes a printable copy of at most `most` bytes, which ends in "..." if the text was longer. */
const char *markup_clip(struct arena *arena, const char *text, size_t most);
/* For the content of an HTML or SVG element, or a quoted attribute. */
const char *markup_html(struct markup *markup, const char *text);
