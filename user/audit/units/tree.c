#include "audit/units/tree.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
	MOST_LINKS = 40
};

static const char ambiguous[] = "";

const char *path_folder(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return !slash ? "." : slash == path ? "/" : arena_strndup(arena, path, slash - path);
}

bool tree_is_overdue(const struct tree *tree)
{
	return clock_now() >= tree->deadline;
}

const char *tree_outside_path(const struct tree *tree, struct arena *arena, const char *path)
{
	return arena_printf(arena, "%s%s", tree->root, path);
}

int tree_resolve(const struct tree *tree, struct arena *arena, const char *path, const char **ret)
{
	cleanup(arena_free) struct arena scratch = {};
	char outside[PATH_MAX], link[PATH_MAX];
	size_t root_length = strlen(tree->root);
	char *inside = outside + root_length, *end = inside;
	int result = S_IFDIR, links = 0;

	*ret = path;
	if (root_length + 2 > sizeof(outside))
		return -ENAMETOOLONG;
	memcpy(outside, tree->root, root_length + 1);
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		const char *name = path;
		char *parent_end = end;
		struct stat status;
		ssize_t size;

		path += length;
		if (length <= 2 && strspn(name, ".") == length) {
			if (length == 2 && end > inside)
				*(end = strrchr(inside, '/')) = 0;
			continue;
		}
		if (end + length + 2 > outside + sizeof(outside))
			return -ENAMETOOLONG;
		end += sprintf(end, "/%.*s", (int)length, name);
		if (result < 0)
			continue;
		result = lstat(outside, &status) < 0 ? -errno : (int)status.st_mode;
		if (result < 0 || !S_ISLNK(result))
			continue;
		size = readlink(outside, link, sizeof(link));
		if (size <= 0 || ++links > MOST_LINKS)
			return -ELOOP;
		path = arena_printf(&scratch, "%.*s/%s", (int)size, link, path);
		*(end = link[0] == '/' ? inside : parent_end) = 0;
		result = S_IFDIR;
	}
	*ret = *inside ? arena_strdup(arena, inside) : "/";
	return result == -ENOTDIR ? -ENOENT : result;
}

/* A folder of units can have an ordinary folder that is called sys. */
static bool is_the_kernels(const struct tree *tree, struct arena *arena, const char *path, dev_t device)
{
	struct stat root;

	return (text_after(path, "/proc/") || text_after(path, "/sys/")) &&
	       (stat(tree_outside_path(tree, arena, "/"), &root) < 0 || root.st_dev != device);
}

int tree_read(const struct tree *tree, struct arena *arena, const char *path, size_t limit, char **ret,
              size_t *ret_size)
{
	const char *outside = tree_outside_path(tree, arena, path);
	struct stat status;

	if (lstat(outside, &status) < 0)
		return -errno;
	/* Opening a device can have side effects, and reading /proc/kmsg consumes its lines. */
	if (!S_ISREG(status.st_mode) || is_the_kernels(tree, arena, path, status.st_dev))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EBADFD;
	return file_read(arena, outside, limit, ret, ret_size);
}

int tree_list(const struct tree *tree, struct arena *arena, const char *path, string_vec *ret)
{
	cleanup(closedirp) DIR *folder = opendir(tree_outside_path(tree, arena, path));

	*ret = (string_vec){};
	if (!folder)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (ret->count == TREE_MOST_ENTRIES)
			return -E2BIG;
		if (entry->d_name[0] != '.')
			vec_push(arena, ret, arena_strdup(arena, entry->d_name));
	}
	vec_sort(ret, compare_strings);
	return 0;
}

static void walk(struct tree *tree, const char *folder, int depth, size_t *seen)
{
	string_vec names;

	if (depth > TREE_DEEPEST_WALK || tree_list(tree, tree->arena, *folder ? folder : "/", &names) < 0) {
		tree->walk_cut_short = true;
		return;
	}
	vec_foreach(name, &names) {
		char *path = arena_printf(tree->arena, "%s/%s", folder, *name);
		struct stat status;

		if (tree_is_overdue(tree))
			return;
		if (++*seen > TREE_MOST_ENTRIES) {
			tree->walk_cut_short = true;
			return;
		}
		if (lstat(tree_outside_path(tree, tree->arena, path), &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode)) {
			walk(tree, path, depth + 1, seen);
			continue;
		}
		vec_push(tree->arena, &tree->files, path);
		table_set_string(tree->arena, &tree->by_name, *name,
		                 table_get_string(&tree->by_name, *name) ? (char *)ambiguous : path);
	}
}

void tree_walk(struct tree *tree)
{
	size_t seen = 0;

	walk(tree, "", 0, &seen);
}

int tree_find(const struct tree *tree, struct arena *arena, const char *path, const char **ret)
{
	int mode = tree_resolve(tree, arena, path, ret);
	const char *namesake = table_get_string(&tree->by_name, path_name(path));

	return mode == -ENOENT && namesake && namesake != ambiguous ? tree_resolve(tree, arena, namesake, ret)
	                                                            : mode;
}

const char *read_problem(int error)
{
	switch (error) {
	case -EFBIG:
		return "it is over the limit of 1 MiB";
	case -E2BIG:
		return "it has over 200,000 entries";
	default:
		return file_problem(error);
	}
}
