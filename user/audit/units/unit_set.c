#include "audit/units/unit_set.h"

#include "audit/units/unit_relations.h"
#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

enum {
	FIRST_VERSION_WITHOUT_INCLUDE = 246,
	MOST_SETTINGS = 2000000, /* of all units; a drop-in counts once for each unit that it applies to */
	MOST_INCLUDES = 8,       /* for one unit */
};

/* The settings of one unit, while its files are read. */
struct reading {
	struct arena arena;
	setting_vec settings;
	int includes_left; /* -1 where .include is not allowed */
};

static void reading_free(struct reading *reading)
{
	arena_free(&reading->arena);
}

/* Stand-ins for the targets that order boot, for a tree that lacks systemd's own units. */
static const struct {
	const char *name;
	const char *text;
} standard_units[] = {
	{"default.target", "[Unit]\nRequires=graphical.target\nWants=network.target\n"},
	{"graphical.target", "[Unit]\nRequires=multi-user.target\n"},
	{"multi-user.target", "[Unit]\nRequires=basic.target\nWants=remote-fs.target getty.target\n"},
	{"basic.target",
         "[Unit]\nRequires=sysinit.target\nWants=sockets.target timers.target paths.target\n"},
	{"sockets.target", "[Unit]\n"},
	{"paths.target", "[Unit]\n"},
	{"getty.target", "[Unit]\n"},
	{"swap.target", "[Unit]\n"},
	{"remote-fs.target", "[Unit]\nDefaultDependencies=no\nAfter=remote-fs-pre.target\n"},
	{"timers.target", "[Unit]\nDefaultDependencies=no\n"},
	{"sysinit.target", "[Unit]\nWants=local-fs.target swap.target\nAfter=local-fs.target swap.target\n"},
	{"local-fs.target", "[Unit]\nDefaultDependencies=no\nAfter=local-fs-pre.target\n"},
	{"network.target", "[Unit]\nAfter=network-pre.target\n"},
	{"network-online.target", "[Unit]\nAfter=network.target\n"},
};

static bool append_file(struct unit_set *set, struct reading *reading, const char *path);

static void add_include_gap(struct unit_set *set, struct place place, const char *detail, bool blind)
{
	gap_add(set->arena, set->index.gaps,
	        (struct gap){GAP_NOT_EXAMINED, arena_printf(set->arena, "%s:%d", place.file, place.line),
	                     detail, "replace the .include with a drop-in", .blind = blind});
}

/* Up to version 245, systemd reads the named file in place of the line. A drop-in cannot include. */
static void append_included(struct unit_set *set, struct reading *reading, const char *name, const char *from,
                            struct place place)
{
	const char *path = name[0] == '/'
	                           ? name
	                           : arena_printf(set->arena, "%s/%s", path_folder(set->arena, from), name);
	int mode;

	if (set->systemd_version >= FIRST_VERSION_WITHOUT_INCLUDE || reading->includes_left < 0) {
		add_include_gap(set, place, "systemd ignores this .include, so the unit lacks those settings",
		                false);
		return;
	}
	mode = tree_find(set->index.tree, set->arena, path, &path);
	if (mode < 0 || !reading->includes_left) {
		add_include_gap(set, place,
		                arena_printf(set->arena, "the included file %s cannot be read: %s", name,
		                             mode < 0 ? read_problem(mode) : "the unit has over 8 includes"),
		                true);
		return;
	}
	if (!set->systemd_version)
		add_include_gap(set, place, "this .include was followed, but systemd 246 and later ignore it",
		                false);
	reading->includes_left--;
	append_file(set, reading, path);
}

/* `path` is NULL for a stand-in. */
static void append(struct unit_set *set, struct reading *reading, const struct unit_file *file,
                   const char *path)
{
	const char *outside = path ? tree_outside_path(set->index.tree, set->arena, path) : NULL;

	set->settings += file->assignments.count;
	if (set->settings > MOST_SETTINGS) {
		gap_add(set->arena, set->index.gaps,
		        (struct gap){GAP_LIMIT, "settings",
		                     "the units have over 2,000,000, and the rest were not read",
		                     .blind = true});
		return;
	}
	vec_foreach(item, &file->assignments) {
		struct place place = {outside, path ? item->line : 0};

		if (path && text_is(item->key, UNIT_FILE_INCLUDE))
			append_included(set, reading, item->value, path, place);
		else
			vec_push(&reading->arena, &reading->settings,
			         (struct setting){item->section, item->key, item->value, place});
	}
}

/* Returns whether systemd would load a unit from this file. An empty one is a mask. */
static bool append_file(struct unit_set *set, struct reading *reading, const char *path)
{
	struct unit_file *file = table_get_string(&set->files, path);
	size_t size;
	char *text;
	int r;

	if (!file) {
		if (text_is(path, "/dev/null"))
			return false;
		r = tree_read(set->index.tree, set->arena, path, UNIT_FILE_LIMIT, &text, &size);
		if (r < 0 && (r != -ENOENT || set->index.tree->partial))
			unit_index_unreadable(&set->index, path, r);
		if (r < 0 || !size)
			return false;
		file = arena_new(set->arena, struct unit_file);
		*file = unit_file_parse(set->arena, text, size);
		table_set_string(set->arena, &set->files, path, file);
	}
	if (file->problem)
		gap_add(set->arena, set->index.gaps,
		        (struct gap){
				GAP_NOT_EXAMINED,
				arena_printf(set->arena, "%s%s:%d", set->index.tree->root, path,
		                             file->problem_line),
				arena_printf(set->arena, "systemd cannot load this file: %s", file->problem),
				"correct the file", .blind = true});
	append(set, reading, file, path);
	return !file->problem;
}

static void append_drop_ins(struct unit_set *set, struct reading *reading, string_vec paths)
{
	reading->includes_left = -1;
	vec_foreach(path, &paths) {
		const char *resolved;

		if (!text_ends(*path, ".conf") || tree_is_overdue(set->index.tree))
			continue;
		tree_resolve(set->index.tree, set->arena, *path, &resolved);
		append_file(set, reading, resolved);
	}
}

static void read_manager_settings(struct unit_set *set)
{
	static const char *const homes[] = {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"};
	cleanup(reading_free) struct reading reading = {.includes_left = -1};
	string_vec folders = {};
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const char *main = arena_printf(set->arena, "%s/systemd/system.conf", homes[i]), *path;

		if (!found && tree_resolve(set->index.tree, set->arena, main, &path) > 0) {
			append_file(set, &reading, path);
			found = true;
		}
		if (tree_resolve(set->index.tree, set->arena, arena_printf(set->arena, "%s.d", main), &path) >
		    0)
			vec_push(set->arena, &folders, path);
	}
	append_drop_ins(set, &reading, unit_index_merge(&set->index, &folders));
	set->manager = manager_defaults_read(set->arena, &reading.settings);
}

/* The name of systemd's private library holds its version. The oldest versions have no such library. */
static int read_systemd_version(struct unit_set *set)
{
	static const char *const folders[] = {"/usr/lib/systemd", "/lib/systemd", "/usr/lib64/systemd",
	                                      "/usr/lib/x86_64-linux-gnu/systemd",
	                                      "/usr/lib/aarch64-linux-gnu/systemd"};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		string_vec names = {};
		const char *path;

		if (tree_resolve(set->index.tree, set->arena, folders[i], &path) > 0)
			tree_list(set->index.tree, set->arena, path, &names);
		vec_foreach(name, &names) {
			const char *version = text_after(*name, "libsystemd-shared-");

			if (version)
				return (int)strtol(version, NULL, 10);
		}
	}
	return 0;
}

static struct audit_unit *add_unit(struct unit_set *set, const char *name)
{
	struct audit_unit *unit;

	if (set->units.count == MOST_UNITS) {
		gap_add(set->arena, set->index.gaps,
		        (struct gap){GAP_LIMIT, "units", "there are over 100,000, and the rest were not read",
		                     .blind = true});
		return NULL;
	}
	unit = arena_new(set->arena, struct audit_unit);
	*unit = (struct audit_unit){.name = arena_strdup(set->arena, name), .index = set->units.count};
	vec_push(set->arena, &set->units, unit);
	table_set_string(set->arena, &set->by_name, name, unit);
	return unit;
}

struct audit_unit *unit_set_get(struct unit_set *set, const char *name)
{
	if (!unit_name_is_valid(name) || unit_name_is_template(name))
		return NULL;
	name = unit_index_real_name(&set->index, name);
	return table_get_string(&set->by_name, name) ?: add_unit(set, name);
}

static void append_standard_unit(struct unit_set *set, struct reading *reading, struct audit_unit *unit)
{
	for (size_t i = 0; i < ARRAY_SIZE(standard_units); i++) {
		if (text_is(standard_units[i].name, unit->name)) {
			const char *text = standard_units[i].text;
			struct unit_file file = unit_file_parse(set->arena, text, strlen(text));

			unit->standard = true;
			append(set, reading, &file, NULL);
		}
	}
}

static void configure(struct unit_set *set, struct audit_unit *unit, struct reading *reading)
{
	append_drop_ins(set, reading, unit_index_extras(&set->index, unit->name, ".d"));
	unit_settings_apply(set->arena, unit, &reading->settings, &set->manager);
	unit_relations_add(set, unit, &reading->settings);
}

static void load(struct unit_set *set, struct audit_unit *unit)
{
	const char *fragment = unit_index_fragment(&set->index, unit->name);
	cleanup(reading_free) struct reading reading = {.includes_left = MOST_INCLUDES};

	if (fragment) {
		unit->file = tree_outside_path(set->index.tree, set->arena, fragment);
		unit->loadable = append_file(set, &reading, fragment);
	} else if (set->index.tree->partial) {
		unit->loadable = true;
		append_standard_unit(set, &reading, unit);
	}
	/* A unit that lacks some of its settings would give false findings. */
	unit->loadable &= set->settings <= MOST_SETTINGS;
	if (unit->loadable)
		configure(set, unit, &reading);
}

void unit_set_load_queued(struct unit_set *set)
{
	while (set->loaded < set->units.count && !tree_is_overdue(set->index.tree)) {
		struct audit_unit *unit = set->units.items[set->loaded++];

		if (!unit->loadable)
			load(set, unit);
	}
}

struct audit_unit *unit_set_add_transient(struct unit_set *set, const char *name,
                                          const string_vec *properties, struct place place)
{
	struct audit_unit *unit = add_unit(set, name);
	cleanup(reading_free) struct reading reading = {.includes_left = MOST_INCLUDES};

	if (!unit)
		return NULL;
	vec_foreach(property, properties) {
		const char *equals = strchr(*property, '=');

		if (equals)
			vec_push(&reading.arena, &reading.settings,
			         (struct setting){"Unit",
			                          arena_strndup(set->arena, *property, equals - *property),
			                          equals + 1, place});
	}
	unit->loadable = true;
	configure(set, unit, &reading);
	return unit;
}

/* Nothing in a partial tree has been enabled yet, so its aliases exist only in [Install]. */
static void install_aliases(struct unit_set *set, const char *name)
{
	const char *fragment = unit_index_fragment(&set->index, name);
	cleanup(reading_free) struct reading reading = {.includes_left = MOST_INCLUDES};

	if (!fragment || tree_is_overdue(set->index.tree) || !append_file(set, &reading, fragment))
		return;
	vec_foreach(setting, &reading.settings) {
		if (text_is(setting->section, "Install") && text_is(setting->key, "Alias")) {
			string_vec aliases = unit_file_split(set->arena, setting->value);

			vec_foreach(alias, &aliases)
				if (text_is(unit_name_type(*alias), unit_name_type(name)))
					unit_index_add_alias(&set->index, *alias, name);
		}
	}
}

static void add_sample(struct unit_set *set, const char *template)
{
	struct audit_unit *unit =
		unit_set_get(set, unit_name_with_instance(set->arena, template, SAMPLE_INSTANCE));

	if (unit)
		unit->sample = true;
}

void unit_set_load(struct unit_set *set, struct tree *tree, gap_vec *gaps)
{
	*set = (struct unit_set){.arena = tree->arena, .index = {.tree = tree, .gaps = gaps}};
	unit_index_build(&set->index);
	set->systemd_version = read_systemd_version(set);
	read_manager_settings(set);
	if (tree->partial)
		vec_foreach(name, &set->index.names)
			install_aliases(set, *name);
	set->settings = 0;
	unit_set_get(set, "default.target");
	vec_foreach(name, &set->index.names)
		unit_set_get(set, *name);
	vec_foreach(name, &set->index.extended)
		unit_set_get(set, *name);
	unit_set_load_queued(set);
	/* Add sample instances after the real ones, so that a finding names a real instance if it can. */
	vec_foreach(name, &set->index.names)
		if (unit_name_is_template(*name))
			add_sample(set, *name);
	unit_set_load_queued(set);
}
