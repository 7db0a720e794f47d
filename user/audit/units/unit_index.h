/* Which files make up each unit: systemd's search path, its precedence, aliases and drop-ins. */
#pragma once

#include "audit/units/tree.h"
#include "model/coverage.h"

struct unit_index {
	struct tree *tree;
	gap_vec *gaps;
	string_vec folders;   /* the search path, highest precedence first */
	bool is_loose;        /* the tree has no search path, so `folders` are all that hold a unit */
	string_vec names;     /* of every unit file and link in it */
	string_vec extended;  /* the names that have a folder of drop-ins or links */
	struct table entries; /* name -> struct index_entry */
	struct table aliases; /* name -> string_vec of its other names */
	struct table extras;  /* "a.service.d", "b.target.wants" -> the folders of that name */
};

/* Also decides whether the tree is partial. */
void unit_index_build(struct unit_index *index);
void unit_index_add_alias(struct unit_index *index, const char *alias, const char *name);

const char *unit_index_real_name(const struct unit_index *index, const char *name);
/* The resolved path of the unit's own file or its template's, or NULL. */
const char *unit_index_fragment(const struct unit_index *index, const char *name);
/* The entries that apply from folders with this suffix (".d", ".wants"), unresolved and in order of name. */
string_vec unit_index_extras(const struct unit_index *index, const char *name, const char *suffix);
/* The same for folders given by path, highest precedence first. */
string_vec unit_index_merge(const struct unit_index *index, const string_vec *folders);

/* Records a file or folder that could not be read. */
void unit_index_unreadable(const struct unit_index *index, const char *path, int error);
