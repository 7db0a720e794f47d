/* A *tree* is the files under a root folder. Paths are absolute as seen from inside, and no link or ".."
 * leads out. A tree is *partial* if it is not a whole system, such as a folder of units that
 * are to be deployed. */
#pragma once

#include "base/table.h"

enum {
	TREE_MOST_ENTRIES = 200000, /* in one folder, or in one walk */
	TREE_DEEPEST_WALK = 8,
};

struct tree {
	struct arena *arena;
	const char *root; /* without a final slash, so "" for the host */
	bool partial; /* systemd's own units are not in it, so a file that is missing may exist on the host */
	string_vec files; /* these three are filled by tree_walk() */
	struct table by_name;
	bool walk_cut_short;
	nsec_t deadline;
};

/* Work on a tree stops once this is true, and audit_units() adds the gap. */
bool tree_is_overdue(const struct tree *tree);

/* Follows links. Sets `ret` even on failure, to where the path would lead, and returns the file's mode. */
int tree_resolve(const struct tree *tree, struct arena *arena, const char *path, const char **ret);
/* Both take a resolved path. tree_list() gives the names sorted, without hidden ones. */
int tree_read(const struct tree *tree, struct arena *arena, const char *path, size_t limit, char **ret,
              size_t *ret_size);
int tree_list(const struct tree *tree, struct arena *arena, const char *path, string_vec *ret);
/* The path with the root in front, as it is opened from outside the tree. */
const char *tree_outside_path(const struct tree *tree, struct arena *arena, const char *path);

/* For a folder that is not laid out as a system: lists every file, so that scripts can be found by name. */
void tree_walk(struct tree *tree);
/* As tree_resolve(), but after tree_walk() a missing file is looked up by its name alone, if exactly one
 * file has that name. */
int tree_find(const struct tree *tree, struct arena *arena, const char *path, const char **ret);

const char *path_folder(struct arena *arena, const char *path);
/* Why a file could not be read, for a person. */
const char *read_problem(int error);
