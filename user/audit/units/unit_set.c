#include "audit/units/unit_set.h"

#include "audit/units/unit_relations.h"
#include "base/clock.h"
#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

/* Stand-ins for the targets that order boot, for a tree that lacks systemd's own units. */
static const struct {
	const char *name;
	const char *text;
} standard_units[] = {
	{"default.target", "[Unit]\nWants=graphical.target\n"},
	{"graphical.target", "[Unit]\nRequires=multi-user.target\n"},
	{"multi-user.target", "[Unit]\nRequires=basic.target\nWants=remote-fs.target getty.target\n"},
	{"basic.target",
         "[Unit]\nRequires=sysinit.target\nWants=sockets.target timers.target paths.target\n"},
	{"timers.target", "[Unit]\nDefaultDependencies=no\n"},
	{"sysinit.target", "[Unit]\nWants=local-fs.target swap.target\nAfter=local-fs.target swap.target\n"},
	{"local-fs.target", "[Unit]\nDefaultDependencies=no\nAfter=local-fs-pre.target\n"},
	{"network.target", "[Unit]\nAfter=network-pre.target\n"},
	{"network-online.target", "[Unit]\nAfter=network.target\n"},
};

static void append(struct unit_set *set, setting_vec *settings, const struct unit_file *file,
                   const char *path)
{
	vec_foreach(item, &file->assignments)
		vec_push(set->arena, settings,
		         (struct setting){
				 item->section, item->key, item->value, {path, path ? item->line : 0}});
}

/* Returns whether systemd would load a unit from this file. An empty one is a mask. */
static bool append_file(struct unit_set *set, setting_vec *settings, const char *path)
{
	const char *outside = tree_outside_path(set->index.tree, set->arena, path);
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
				arena_printf(set->arena, "%s:%d", outside, file->problem_line),
				arena_printf(set->arena, "systemd cannot load this file: %s", file->problem),
				"correct the file", .blind = true});
	append(set, settings, file, outside);
	return !file->problem;
}

static void append_drop_ins(struct unit_set *set, setting_vec *settings, string_vec paths)
{
	vec_foreach(path, &paths) {
		const char *resolved;

		if (!text_ends(*path, ".conf"))
			continue;
		tree_resolve(set->index.tree, set->arena, *path, &resolved);
		append_file(set, settings, resolved);
	}
}

static void read_manager_settings(struct unit_set *set)
{
	static const char *const homes[] = {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"};
	string_vec folders = {};
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const char *main = arena_printf(set->arena, "%s/systemd/system.conf", homes[i]), *path;

		if (!found && tree_resolve(set->index.tree, set->arena, main, &path) > 0) {
			append_file(set, &set->manager, path);
			found = true;
		}
		if (tree_resolve(set->index.tree, set->arena, arena_printf(set->arena, "%s.d", main), &path) >
		    0)
			vec_push(set->arena, &folders, path);
	}
	append_drop_ins(set, &set->manager, unit_index_merge(&set->index, &folders));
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

static void append_standard_unit(struct unit_set *set, setting_vec *settings, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(standard_units); i++) {
		if (text_is(standard_units[i].name, name)) {
			const char *text = standard_units[i].text;
			struct unit_file file = unit_file_parse(set->arena, text, strlen(text));

			append(set, settings, &file, NULL);
		}
	}
}

static void configure(struct unit_set *set, struct audit_unit *unit, setting_vec *settings)
{
	append_drop_ins(set, settings, unit_index_extras(&set->index, unit->name, ".d"));
	unit_settings_apply(set->arena, unit, settings, &set->manager);
	unit_relations_add(set, unit, settings);
}

static void load(struct unit_set *set, struct audit_unit *unit)
{
	const char *fragment = unit_index_fragment(&set->index, unit->name);
	setting_vec settings = {};

	if (fragment) {
		unit->file = tree_outside_path(set->index.tree, set->arena, fragment);
		unit->loadable = append_file(set, &settings, fragment);
	} else if (set->index.tree->partial) {
		unit->loadable = true;
		append_standard_unit(set, &settings, unit->name);
	}
	if (unit->loadable)
		configure(set, unit, &settings);
}

void unit_set_load_queued(struct unit_set *set)
{
	while (set->loaded < set->units.count && clock_now() < set->deadline) {
		struct audit_unit *unit = set->units.items[set->loaded++];

		if (!unit->loadable)
			load(set, unit);
	}
}

struct audit_unit *unit_set_add_transient(struct unit_set *set, const char *name,
                                          const string_vec *properties, struct place place)
{
	struct audit_unit *unit = add_unit(set, name);
	setting_vec settings = {};

	if (!unit)
		return NULL;
	vec_foreach(property, properties) {
		const char *equals = strchr(*property, '=');

		if (equals)
			vec_push(set->arena, &settings,
			         (struct setting){"Unit",
			                          arena_strndup(set->arena, *property, equals - *property),
			                          equals + 1, place});
	}
	unit->loadable = true;
	configure(set, unit, &settings);
	return unit;
}

/* Nothing in a partial tree has been enabled yet, so its aliases exist only in [Install]. */
static void install_aliases(struct unit_set *set, const char *name)
{
	const char *fragment = unit_index_fragment(&set->index, name);
	setting_vec settings = {};

	if (!fragment || !append_file(set, &settings, fragment))
		return;
	vec_foreach(setting, &settings) {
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

void unit_set_load(struct unit_set *set, struct tree *tree, gap_vec *gaps, nsec_t deadline)
{
	*set = (struct unit_set){
		.arena = tree->arena, .index = {.tree = tree, .gaps = gaps}, .deadline = deadline};
	unit_index_build(&set->index);
	read_manager_settings(set);
	if (tree->partial)
		vec_foreach(name, &set->index.names)
			install_aliases(set, *name);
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
