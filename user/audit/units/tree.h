/* The files under a root. Paths are absolute as seen from inside, and no link or ".." leads out. */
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
};

/* Follows links. Sets `ret` even on failure, to where the path would lead, and returns the file's mode. */
int tree_resolve(const struct tree *tree, struct arena *arena, const char *path, const char **ret);
/* These take a resolved path. The names come sorted, without hidden ones. */
int tree_read(const struct tree *tree, struct arena *arena, const char *path, size_t limit, char **ret,
              size_t *ret_size);
int tree_list(const struct tree *tree, struct arena *arena, const char *path, string_vec *ret);
/* The path as whoever runs us would open it. */
const char *tree_outside_path(const struct tree *tree, struct arena *arena, const char *path);

/* For a folder that is not laid out as a system: lists every file, so that scripts can be found by name. */
void tree_walk(struct tree *tree);
/* As tree_resolve(), but after a walk a missing file is taken to be the only one of its name. */
int tree_find(const struct tree *tree, struct arena *arena, const char *path, const char **ret);

const char *path_folder(struct arena *arena, const char *path);
/* Why a file could not be read, for a person. */
const char *read_problem(int error);
