/* String helpers. Most strings come from the processes that we examine, and so are untrusted. The predicates
 * treat NULL as matching nothing. */
#pragma once

#include "base/arena.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool text_is(const char *text, const char *wanted);

/* Returns what follows the prefix, or NULL. Inline, since it is asked of every frame with a literal prefix.
 */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return text && (!length || *text == *prefix) && strncmp(text, prefix, length) == 0 ? text + length
	                                                                                   : NULL;
}

bool text_ends(const char *text, const char *suffix);
/* One or more decimal digits, and nothing else. */
bool text_is_number(const char *text);
bool text_among(const char *text, const char *const *candidates);
#define text_in(text, ...) text_among(text, (const char *const[]){__VA_ARGS__, NULL})

const char *path_name(const char *path);
/* "SIGTERM", or "signal 40" if it has no name. */
const char *signal_name(struct arena *arena, int signal);
const char *text_join(struct arena *arena, const string_vec *parts, const char *separator);

/* Valid UTF-8 on one line: controls, bidirectional overrides and stray bytes become \xNN. Idempotent. */
const char *text_printable(struct arena *arena, const char *text);
/* Quotes the text as one printable shell word that expands to exactly these bytes. */
const char *text_shell_word(struct arena *arena, const char *text);
/* The same, after "--" if a command would take it for an option. */
const char *text_shell_operand(struct arena *arena, const char *text);
/* As text_printable(), but backslashes are escaped too, so that text_unescape() gives the bytes back. */
const char *text_escape(struct arena *arena, const char *text);
/* Returns NULL if a backslash begins anything but \x01 to \xff. */
const char *text_unescape(struct arena *arena, const char *text);
