#include "audit/units/unit_relations.h"

#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

static const struct {
	const char *section;
	const char *key;
	unsigned relations;
} dependency_keys[] = {
	{"Unit", "After", RELATES(AFTER)},
	{"Unit", "Before", RELATES(BEFORE)},
	{"Unit", "Wants", RELATES(PULLS)},
	{"Unit", "Requires", REQUIRES},
	{"Unit", "Requisite", REQUIRES | PULL_ONLY_CHECKS},
	{"Unit", "BindsTo", REQUIRES},
	{"Unit", "BindTo", REQUIRES},
	{"Unit", "Upholds", RELATES(PULLS) | RELATES(REVIVES)},
	{"Unit", "PartOf", RELATES(STOPPED_BY)},
	{"Unit", "PropagatesStopTo", RELATES(STOPS)},
	{"Unit", "StopPropagatedFrom", RELATES(STOPPED_BY)},
	{"Unit", "PropagatesReloadTo", RELATES(RELOADS)},
	{"Unit", "ReloadPropagatedFrom", RELATES(RELOADED_BY)},
	{"Unit", "Conflicts", RELATES(CONFLICTS)},
	{"Service", "Sockets", RELATES(PULLS) | RELATES(AFTER) | RELATES(REVIVED_BY)},
	{"Install", "WantedBy", RELATES(PULLED_BY)},
	{"Install", "RequiredBy", RELATES(PULLED_BY) | PULL_REQUIRED | RELATES(STOPS)},
	{"Install", "UpheldBy", RELATES(PULLED_BY) | RELATES(REVIVED_BY)},
};

void unit_relate(struct unit_set *set, struct audit_unit *unit, unsigned relations,
                 struct dependency dependency)
{
	struct audit_unit *other = dependency.unit;

	dependency.owner = unit;
	dependency.required = relations & PULL_REQUIRED;
	dependency.only_checks = relations & PULL_ONLY_CHECKS;
	for (enum relation relation = 0; relation < RELATIONS && other && other != unit; relation++) {
		if (!(relations & 1U << relation))
			continue;
		vec_push(set->arena, &unit->related[relation], dependency);
		vec_push(set->arena, &other->related[relation_reverse(relation)], dependency)->unit = unit;
	}
}

static void add_listed(struct unit_set *set, struct audit_unit *unit, const struct setting *setting,
                       unsigned relations)
{
	string_vec words = unit_file_split(set->arena, setting->value);

	vec_foreach(word, &words) {
		const char *name = unit_name_from_dependency(set->arena, unit->name, *word);

		unit_relate(set, unit, relations,
		            (struct dependency){unit_set_get(set, name),
		                                arena_printf(set->arena, "%s=%s", setting->key, name),
		                                .place = setting->place});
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
	/* This makes no relation, but may name an instance that nothing else would load. */
	if (text_is(setting->section, "Unit") && text_is(setting->key, "OnFailure"))
		add_listed(set, unit, setting, 0);
}

static void add_links(struct unit_set *set, struct audit_unit *unit, const char *suffix, unsigned relations)
{
	string_vec links = unit_index_extras(&set->index, unit->name, suffix);

	vec_foreach(link, &links) {
		const char *name = unit_name_from_dependency(set->arena, unit->name, path_name(*link)),
			   *target;

		if (tree_is_overdue(set->index.tree))
			return;
		tree_resolve(set->index.tree, set->arena, *link, &target);
		if (!text_is(target, "/dev/null"))
			unit_relate(
				set, unit, relations,
				(struct dependency){
					unit_set_get(set, name),
					arena_printf(set->arena, "a link in %s%s", unit->name, suffix),
					.place.file = tree_outside_path(set->index.tree, set->arena, *link)});
	}
}

void unit_relations_add(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings)
{
	vec_foreach(setting, settings)
		add_written(set, unit, setting);
	add_links(set, unit, ".wants", RELATES(PULLS));
	add_links(set, unit, ".requires", REQUIRES);
	add_links(set, unit, ".upholds", RELATES(PULLS) | RELATES(REVIVES));
	unit_relations_imply(set, unit, settings);
}

static bool is_known(const struct audit_unit *unit)
{
	return unit->file || unit->standard;
}

static void order_target(struct unit_set *set, struct audit_unit *target)
{
	cleanup(arena_free) struct arena scratch = {};
	struct table later = {};

	vec_foreach(dependency, &target->related[RELATION_BEFORE]) {
		table_set_number(&scratch, &later, dependency->unit->index, target);
		/* On a real system the default target is no unit of its own, but another name for this one.
		 */
		if (dependency->unit->standard && text_is(dependency->unit->name, "default.target"))
			vec_foreach(further, &dependency->unit->related[RELATION_BEFORE])
				table_set_number(&scratch, &later, further->unit->index, target);
	}
	vec_foreach(wanted, &target->related[RELATION_PULLS]) {
		struct dependency order = *wanted;

		if (!wanted->unit->default_dependencies || table_get_number(&later, wanted->unit->index))
			continue;
		order.why = arena_printf(set->arena, "a target comes after what it wants (%s)", wanted->why);
		order.source = is_known(target) && is_known(wanted->unit) ? SOURCE_DEFAULT : SOURCE_GUESSED;
		/* A link has no lines, so point at the target, whose defaults make the ordering. */
		if (!order.place.line && target->file)
			order.place = (struct place){target->file, 1};
		unit_relate(set, target, RELATES(AFTER), order);
	}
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
			if (!wanted->only_checks)
				vec_push(set->arena, &queue, wanted->unit);
	}
}
