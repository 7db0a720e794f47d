#include "audit/units/unit_relations.h"

#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

#define BIT(relation) (1U << RELATION_##relation)

static const struct {
	const char *section;
	const char *key;
	unsigned relations;
} dependency_keys[] = {
	{"Unit", "After", BIT(AFTER)},
	{"Unit", "Before", BIT(BEFORE)},
	{"Unit", "Wants", BIT(PULLS)},
	{"Unit", "Requires", BIT(PULLS) | BIT(STOPPED_BY)},
	{"Unit", "Requisite", BIT(PULLS) | BIT(STOPPED_BY)},
	{"Unit", "BindsTo", BIT(PULLS) | BIT(STOPPED_BY)},
	{"Unit", "BindTo", BIT(PULLS) | BIT(STOPPED_BY)},
	{"Unit", "Upholds", BIT(PULLS) | BIT(REVIVES)},
	{"Unit", "PartOf", BIT(STOPPED_BY)},
	{"Unit", "PropagatesStopTo", BIT(STOPS)},
	{"Unit", "StopPropagatedFrom", BIT(STOPPED_BY)},
	{"Unit", "PropagatesReloadTo", BIT(RELOADS)},
	{"Unit", "ReloadPropagatedFrom", BIT(RELOADED_BY)},
	{"Unit", "Conflicts", BIT(CONFLICTS)},
	{"Service", "Sockets", BIT(PULLS) | BIT(AFTER) | BIT(REVIVED_BY)},
	{"Install", "WantedBy", BIT(PULLED_BY)},
	{"Install", "RequiredBy", BIT(PULLED_BY) | BIT(STOPS)},
	{"Install", "UpheldBy", BIT(PULLED_BY) | BIT(REVIVED_BY)},
};

static void relate(struct unit_set *set, struct audit_unit *unit, unsigned relations,
                   struct audit_unit *other, const char *why, struct place place)
{
	for (enum relation relation = 0; relation < RELATIONS && other && other != unit; relation++) {
		if (!(relations & 1U << relation))
			continue;
		vec_push(set->arena, &unit->related[relation], (struct dependency){other, why, place});
		vec_push(set->arena, &other->related[relation_reverse(relation)],
		         (struct dependency){unit, why, place});
	}
}

static void imply(struct unit_set *set, struct audit_unit *unit, unsigned relations, const char *other,
                  const char *why)
{
	relate(set, unit, relations, unit_set_get(set, other), why, (struct place){unit->file, !!unit->file});
}

static void add_listed(struct unit_set *set, struct audit_unit *unit, const struct setting *setting,
                       unsigned relations)
{
	string_vec words = unit_file_split(set->arena, setting->value);

	vec_foreach(word, &words) {
		const char *name = unit_name_from_dependency(set->arena, unit->name, *word);

		relate(set, unit, relations, unit_set_get(set, name),
		       arena_printf(set->arena, "%s=%s", setting->key, name), setting->place);
	}
}

static void add_mounts(struct unit_set *set, struct audit_unit *unit, const struct setting *setting)
{
	const char *cursor = unit_specifiers_expand(set->arena, unit->name, setting->value);

	for (const char *path; (path = unit_file_next_word(set->arena, &cursor));) {
		for (; path[0] == '/' && path[1] && strlen(path) < 256;
		     path = path_folder(set->arena, path)) {
			const char *name = unit_name_from_argument(set->arena, path);

			if (unit_index_fragment(&set->index, name))
				relate(set, unit, BIT(PULLS) | BIT(AFTER), unit_set_get(set, name),
				       arena_printf(set->arena, "%s=%s", setting->key, path), setting->place);
		}
	}
}

static void add_written(struct unit_set *set, struct audit_unit *unit, const struct setting *setting)
{
	/* [Install] takes effect only through links. A partial tree has none yet, so its units are
	 * assumed to be enabled. */
	if (text_is(setting->section, "Install") && !set->index.tree->partial)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(dependency_keys); i++)
		if (text_is(setting->key, dependency_keys[i].key) &&
		    text_is(setting->section, dependency_keys[i].section))
			add_listed(set, unit, setting, dependency_keys[i].relations);
	if (!text_is(setting->section, "Unit"))
		return;
	if (text_in(setting->key, "RequiresMountsFor", "WantsMountsFor"))
		add_mounts(set, unit, setting);
	if (text_is(setting->key, "OnFailure"))
		add_listed(set, unit, setting, 0);
}

static void add_links(struct unit_set *set, struct audit_unit *unit, const char *suffix, unsigned relations)
{
	string_vec links = unit_index_extras(&set->index, unit->name, suffix);

	vec_foreach(link, &links) {
		const char *name = unit_name_from_dependency(set->arena, unit->name, path_name(*link)),
			   *target;

		tree_resolve(set->index.tree, set->arena, *link, &target);
		if (!text_is(target, "/dev/null"))
			relate(set, unit, relations, unit_set_get(set, name),
			       arena_printf(set->arena, "a link in %s%s", unit->name, suffix),
			       (struct place){tree_outside_path(set->index.tree, set->arena, *link), 0});
	}
}

static void add_trigger(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings)
{
	const char *type = unit_name_type(unit->name), *section = unit_own_section(set->arena, unit->name);
	const char *named = settings_value(settings, section, text_is(type, "socket") ? "Service" : "Unit");

	if (unit->default_dependencies)
		imply(set, unit, BIT(BEFORE), arena_printf(set->arena, "%ss.target", type),
		      arena_printf(set->arena, "by default a %s comes before %ss.target", type, type));
	if (!settings_flag(settings, "Socket", "Accept", false))
		imply(set, unit, BIT(BEFORE) | BIT(REVIVES),
		      named ? unit_name_from_dependency(set->arena, unit->name, named)
		            : unit_name_with_type(set->arena, unit->name, "service"),
		      arena_printf(set->arena, "a %s comes before the unit that it starts", type));
}

void unit_relations_add(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings)
{
	const char *type = unit_name_type(unit->name);
	bool service = text_is(type, "service"), trigger = text_in(type, "socket", "timer", "path");

	vec_foreach(setting, settings)
		add_written(set, unit, setting);
	add_links(set, unit, ".wants", BIT(PULLS));
	add_links(set, unit, ".requires", BIT(PULLS) | BIT(STOPPED_BY));
	add_links(set, unit, ".upholds", BIT(PULLS) | BIT(REVIVES));
	if (trigger)
		add_trigger(set, unit, settings);
	if (service && settings_value(settings, "Service", "BusName"))
		imply(set, unit, BIT(PULLS) | BIT(AFTER), "dbus.socket",
		      "BusName= orders it after dbus.socket");
	if (unit->default_dependencies && service)
		imply(set, unit, BIT(AFTER), "basic.target", "by default a service comes after basic.target");
	if (unit->default_dependencies && (service || trigger))
		imply(set, unit, BIT(PULLS) | BIT(AFTER), "sysinit.target",
		      "by default a unit comes after sysinit.target");
}

static void order_target(struct unit_set *set, struct audit_unit *target)
{
	cleanup(arena_free) struct arena scratch = {};
	struct table later = {};

	vec_foreach(dependency, &target->related[RELATION_BEFORE])
		table_set_number(&scratch, &later, dependency->unit->index, target);
	vec_foreach(wanted, &target->related[RELATION_PULLS])
		if (wanted->unit->default_dependencies && !table_get_number(&later, wanted->unit->index))
			relate(set, target, BIT(AFTER), wanted->unit,
			       arena_printf(set->arena, "a target comes after what it wants (%s)",
			                    wanted->why),
			       wanted->place);
}

void unit_relations_finish(struct unit_set *set)
{
	struct audit_unit *goal = unit_set_get(set, "default.target");
	audit_unit_vec queue = {};

	vec_foreach(unit, &set->units)
		if ((*unit)->default_dependencies && text_ends((*unit)->name, ".target"))
			order_target(set, *unit);
	if (goal)
		vec_push(set->arena, &queue, goal);
	for (size_t i = 0; i < queue.count; i++) {
		struct audit_unit *unit = queue.items[i];

		if (unit->boots || !unit->loadable)
			continue;
		unit->boots = true;
		vec_foreach(wanted, &unit->related[RELATION_PULLS])
			vec_push(set->arena, &queue, wanted->unit);
	}
}
