#include "audit/units/unit_index.h"

#include <sys/stat.h>

#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

enum {
	LONGEST_ALIAS_CHAIN = 8
};

struct index_entry {
	const char *path;
	const char *alias_of;
};

struct extra_folder {
	const char *path;
	size_t rank;
};

typedef VEC(struct extra_folder) extra_folder_vec;

static const char *const search_path[] = {
	"/etc/systemd/system.control",   "/run/systemd/system.control",  "/run/systemd/transient",
	"/run/systemd/generator.early",  "/etc/systemd/system",          "/etc/systemd/system.attached",
	"/run/systemd/system",           "/run/systemd/system.attached", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/lib/systemd/system",          "/usr/lib/systemd/system",
	"/run/systemd/generator.late",
};

void unit_index_unreadable(const struct unit_index *index, const char *path, int error)
{
	struct arena *arena = index->tree->arena;

	gap_add(arena, index->gaps,
	        (struct gap){GAP_NOT_EXAMINED, tree_outside_path(index->tree, arena, path),
	                     arena_printf(arena, "cannot be read: %s", read_problem(error)),
	                     error == -EACCES ? "run as a user who can read it" : NULL, .blind = true});
}

static bool names_extra_folder(struct arena *arena, const char *name)
{
	const char *dot = strrchr(name, '.');

	return text_in(dot, ".d", ".wants", ".requires", ".upholds") &&
	       unit_name_type(arena_printf(arena, ".%.*s", (int)(dot - name), name));
}

static bool in_search_path(const struct unit_index *index, const char *folder)
{
	for (size_t i = 0; i < ARRAY_SIZE(search_path); i++)
		if (text_is(folder, search_path[i]))
			return true;
	return strings_contain(&index->folders, folder);
}

void unit_index_add_alias(struct unit_index *index, const char *alias, const char *name)
{
	struct arena *arena = index->tree->arena;
	string_vec *others = table_get_string(&index->aliases, name) ?: arena_new(arena, string_vec);
	struct index_entry entry = {.alias_of = name};

	if (table_get_string(&index->entries, alias))
		return;
	table_set_string(arena, &index->entries, alias, arena_copy(arena, &entry, sizeof(entry)));
	vec_push(arena, others, alias);
	table_set_string(arena, &index->aliases, name, others);
}

static bool have_same_text(const struct tree *tree, const char *path, const char *other_path)
{
	cleanup(arena_free) struct arena arena = {};
	size_t size, other_size;
	char *text, *other;

	return tree_read(tree, &arena, path, UNIT_FILE_LIMIT, &text, &size) >= 0 &&
	       tree_read(tree, &arena, other_path, UNIT_FILE_LIMIT, &other, &other_size) >= 0 &&
	       size == other_size && !memcmp(text, other, size);
}

/* Folders that are not systemd's own have no order of precedence, so either file may be the one that runs. */
static void note_namesake(struct unit_index *index, const char *used, const char *hidden)
{
	const struct tree *tree = index->tree;

	if (!index->is_loose || !used || text_is(used, hidden) || have_same_text(tree, used, hidden))
		return;
	gap_add(tree->arena, index->gaps,
	        (struct gap){GAP_NOT_EXAMINED, tree_outside_path(tree, tree->arena, hidden),
	                     arena_printf(tree->arena, "%s has the same name, and was read instead",
	                                  tree_outside_path(tree, tree->arena, used)),
	                     "give --root each folder in turn", .blind = true});
}

/* If `name` is a template, gives it the instance of `model`. */
static const char *instantiate(struct arena *arena, const char *name, const char *model)
{
	const char *instance = unit_name_instance(arena, model);

	return instance && unit_name_is_template(name) ? unit_name_with_instance(arena, name, instance)
	                                               : name;
}

static void add_unit_file(struct unit_index *index, const char *name, const char *path)
{
	struct arena *arena = index->tree->arena;
	const char *real_name = instantiate(arena, path_name(path), name);
	const struct index_entry *earlier = table_get_string(&index->entries, name);
	struct index_entry entry = {.path = path};

	if (earlier)
		return note_namesake(index, earlier->path, path);
	vec_push(arena, &index->names, name);
	/* A link to another name within the search path is an alias. One that leaves it only says where
	 * the unit's file is. */
	if (!text_is(real_name, name) && text_is(unit_name_type(real_name), unit_name_type(name)) &&
	    in_search_path(index, path_folder(arena, path)))
		unit_index_add_alias(index, name, real_name);
	else
		table_set_string(arena, &index->entries, name, arena_copy(arena, &entry, sizeof(entry)));
}

static void add_folder(struct unit_index *index, const char *folder, size_t rank)
{
	struct arena *arena = index->tree->arena;
	string_vec names;
	int r = tree_list(index->tree, arena, folder, &names);

	if (r < 0)
		unit_index_unreadable(index, folder, r);
	vec_foreach(name, &names) {
		const char *path;
		int mode =
			tree_resolve(index->tree, arena, arena_printf(arena, "%s/%s", folder, *name), &path);
		bool is_folder = mode > 0 && S_ISDIR(mode);

		if (tree_is_overdue(index->tree))
			return;
		if (unit_name_is_valid(*name) && !is_folder) {
			add_unit_file(index, *name, path);
		} else if (is_folder && names_extra_folder(arena, *name)) {
			extra_folder_vec *alike =
				table_get_string(&index->extras, *name) ?: arena_new(arena, extra_folder_vec);

			vec_push(arena, alike, (struct extra_folder){path, rank});
			table_set_string(arena, &index->extras, *name, alike);
			vec_push(arena, &index->extended,
			         arena_strndup(arena, *name, strrchr(*name, '.') - *name));
		}
	}
}

static void find_loose_folders(struct unit_index *index)
{
	struct arena *arena = index->tree->arena;

	tree_walk(index->tree);
	vec_foreach(file, &index->tree->files) {
		const char *folder = path_folder(arena, *file);

		if (names_extra_folder(arena, path_name(folder)))
			folder = path_folder(arena, folder);
		else if (!unit_name_is_valid(path_name(*file)))
			continue;
		if (!text_ends(folder, "/systemd/user"))
			vec_push(arena, &index->folders, folder);
	}
	vec_sort_unique(&index->folders, compare_strings);
	if (index->tree->walk_cut_short)
		gap_add(arena, index->gaps,
		        (struct gap){GAP_NOT_EXAMINED, index->tree->root,
		                     "some of its folders are unreadable, too deep or too large to search "
		                     "for units",
		                     "give --root the folder that holds the units", .blind = true});
}

void unit_index_build(struct unit_index *index)
{
	struct arena *arena = index->tree->arena;

	for (size_t i = 0; i < ARRAY_SIZE(search_path); i++) {
		const char *path;
		int mode = tree_resolve(index->tree, arena, search_path[i], &path);

		if (mode < 0 && mode != -ENOENT)
			unit_index_unreadable(index, path, mode);
		else if (mode > 0 && !strings_contain(&index->folders, path))
			vec_push(arena, &index->folders, path);
	}
	index->is_loose = !index->folders.count && *index->tree->root;
	if (index->is_loose)
		find_loose_folders(index);
	for (size_t i = 0; i < index->folders.count && !tree_is_overdue(index->tree); i++)
		add_folder(index, index->folders.items[i], i);
	index->tree->partial = !table_get_string(&index->entries, "sysinit.target");
}

static const struct index_entry *find_entry(const struct unit_index *index, const char *name)
{
	const struct index_entry *entry = table_get_string(&index->entries, name);

	if (entry || !strchr(name, '@'))
		return entry;
	return table_get_string(&index->entries, unit_name_with_instance(index->tree->arena, name, ""));
}

const char *unit_index_real_name(const struct unit_index *index, const char *name)
{
	for (int i = 0; i < LONGEST_ALIAS_CHAIN; i++) {
		const struct index_entry *entry = find_entry(index, name);

		if (!entry || !entry->alias_of)
			break;
		name = instantiate(index->tree->arena, entry->alias_of, name);
	}
	return name;
}

const char *unit_index_fragment(const struct unit_index *index, const char *name)
{
	const struct index_entry *entry = find_entry(index, name);

	return entry ? entry->path : NULL;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct extra_folder *a = left, *b = right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

/* a-b@x.service also takes what is meant for a-b@.service, a-.service, a-@x.service and a-@.service, in that
 * order of precedence. */
static string_vec wider_names(struct arena *arena, const char *name)
{
	const char *prefix = unit_name_prefix(arena, name), *rest = strchr(name, '@');
	string_vec names = {};

	vec_push(arena, &names, name);
	if (!unit_name_type(name))
		return names;
	if (rest)
		vec_push(arena, &names, unit_name_with_instance(arena, name, ""));
	for (int length = (int)strlen(prefix) - 1; length > 1; length--)
		if (prefix[length - 1] == '-')
			vec_push(arena, &names,
			         arena_printf(arena, "%.*s.%s", length, prefix, unit_name_type(name)));
	for (int length = (int)strlen(prefix) - 1; rest && length > 1; length--) {
		if (prefix[length - 1] != '-')
			continue;
		vec_push(arena, &names, arena_printf(arena, "%.*s%s", length, prefix, rest));
		vec_push(arena, &names,
		         arena_printf(arena, "%.*s@.%s", length, prefix, unit_name_type(name)));
	}
	return names;
}

static void add_extra_folders(const struct unit_index *index, const char *name, const char *suffix,
                              string_vec *folders)
{
	cleanup(arena_free) struct arena scratch = {};
	string_vec names = wider_names(&scratch, name);
	extra_folder_vec found = {};

	for (size_t i = 0; i < names.count; i++) {
		const extra_folder_vec *alike = table_get_string(
			&index->extras, arena_printf(&scratch, "%s%s", names.items[i], suffix));

		if (alike)
			vec_foreach(folder, alike)
				vec_push(&scratch, &found,
				         (struct extra_folder){folder->path, folder->rank * names.count + i});
	}
	vec_sort(&found, compare_ranks);
	vec_foreach(folder, &found)
		vec_push(index->tree->arena, folders, folder->path);
}

static int compare_file_names(const void *left, const void *right)
{
	return strcmp(path_name(*(const char *const *)left), path_name(*(const char *const *)right));
}

string_vec unit_index_merge(const struct unit_index *index, const string_vec *folders)
{
	cleanup(arena_free) struct arena scratch = {};
	struct arena *arena = index->tree->arena;
	struct table seen = {};
	string_vec paths = {};

	vec_foreach(folder, folders) {
		string_vec names;
		int r = tree_list(index->tree, &scratch, *folder, &names);

		if (r < 0)
			unit_index_unreadable(index, *folder, r);
		vec_foreach(name, &names) {
			if (!table_get(&seen, *name, strlen(*name)))
				vec_push(arena, &paths, arena_printf(arena, "%s/%s", *folder, *name));
			table_set_string(&scratch, &seen, *name, &seen);
		}
	}
	vec_sort(&paths, compare_file_names);
	return paths;
}

string_vec unit_index_extras(const struct unit_index *index, const char *name, const char *suffix)
{
	struct arena *arena = index->tree->arena;
	const string_vec *aliases = table_get_string(&index->aliases, name);
	string_vec folders = {};

	if (!aliases && strchr(name, '@'))
		aliases = table_get_string(&index->aliases, unit_name_with_instance(arena, name, ""));
	add_extra_folders(index, name, suffix, &folders);
	if (aliases)
		vec_foreach(alias, aliases)
			add_extra_folders(index, instantiate(arena, *alias, name), suffix, &folders);
	add_extra_folders(index, unit_name_type(name), suffix, &folders);
	return unit_index_merge(index, &folders);
}
