/* The parts of a unit's name, PREFIX@INSTANCE.TYPE, and the specifiers that stand for them. */
#pragma once

#include "base/arena.h"

enum {
	LONGEST_UNIT_NAME = 255
};

/* A placeholder, inside a string, for text that cannot be known from files alone. */
#define UNKNOWN_TEXT "\x01"

static inline bool text_is_known(const char *text)
{
	return !strchr(text, UNKNOWN_TEXT[0]);
}

/* "service", or NULL if the name does not end in a unit type. */
const char *unit_name_type(const char *name);
bool unit_name_is_valid(const char *name);
bool unit_name_is_template(const char *name);
const char *unit_name_prefix(struct arena *arena, const char *name);
/* "" for a template, NULL for a plain name. */
const char *unit_name_instance(struct arena *arena, const char *name);
/* An instance of "" gives the template. */
const char *unit_name_with_instance(struct arena *arena, const char *name, const char *instance);
const char *unit_name_with_type(struct arena *arena, const char *name, const char *type);
/* What systemctl makes of an argument: "nginx" is nginx.service, "/var/log" is var-log.mount. */
const char *unit_name_from_argument(struct arena *arena, const char *argument);
/* What a word of a dependency list in `unit` names: specifiers are expanded,
 * and a template gets its instance. */
const char *unit_name_from_dependency(struct arena *arena, const char *unit, const char *word);

/* Expands specifiers as the system manager would. Those that depend on the host become UNKNOWN_TEXT. */
const char *unit_specifiers_expand(struct arena *arena, const char *unit, const char *text);
