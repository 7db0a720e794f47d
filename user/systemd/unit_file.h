/* Unit files, drop-ins and system.conf, read by the rules of systemd's own parser. */
#pragma once

#include "base/arena.h"

#define UNIT_FILE_LIMIT ((size_t)1 << 20)
/* An `.include PATH` line becomes an assignment to this key, in a section with an empty name. */
#define UNIT_FILE_INCLUDE ".include"

struct assignment {
	const char *section;
	const char *key;
	const char *value;
	int line; /* the line of the key */
};

struct unit_file {
	VEC(struct assignment) assignments;
	/* If set, systemd stops reading at this line: it refuses a unit's own file,
	 * and ignores the rest of a drop-in. */
	const char *problem;
	int problem_line;
};

struct unit_file unit_file_parse(struct arena *arena, const char *text, size_t size);

/* The words of a dependency list, in which quotes and backslashes are not special. */
string_vec unit_file_split(struct arena *arena, const char *value);
/* The next word of a command line or of Environment=, without its quotes and escapes. Returns NULL at the
 * end, and at a quote that is never closed, where it leaves the cursor. */
const char *unit_file_next_word(struct arena *arena, const char **cursor);

/* Finds the file and line where the setting `key` lists the unit `word`. `paths` are the fragment and
 * drop-ins of `unit`. */
bool unit_file_find_word(struct arena *arena, const string_vec *paths, const char *unit, const char *key,
                         const char *word, const char **ret_path, int *ret_line);
