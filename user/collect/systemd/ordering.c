/* Finds the After= or Before= line in a unit file that makes one job wait for another. With `which`
 * set, a need also asks whether the units are still ordered. */
#include <limits.h>

#include "base/guard.h"
#include "collect/fact_reader.h"
#include "systemd/manager_query.h"
#include "systemd/unit_file.h"

enum {
	NAME_SIZE = 256
};

struct search {
	char path[PATH_MAX];
	char unit[NAME_SIZE];
	char other[NAME_SIZE];
	const char *key;
	int line;
};

static int search_file(struct arena *arena, void *arguments)
{
	struct search *search = arguments;
	const char *path = search->path;
	string_vec paths = {&path, 1, 1};

	return unit_file_find_word(arena, &paths, search->unit, search->key, search->other, &path,
	                           &search->line);
}

static bool search_unit(int manager_pid, const struct unit *unit, const struct unit *other, const char *key,
                        struct arena *arena, struct ordering *ordering)
{
	for (size_t i = 0; i <= unit->drop_ins.count; i++) {
		const char *path = i ? unit->drop_ins.items[i - 1] : unit->fragment;

		vec_foreach(name, &other->names) {
			cleanup(arena_free) struct arena scratch = {};
			struct search search = {.key = key};

			/* In a container, our own root lacks the manager's files. */
			snprintf(search.path, sizeof(search.path), "/proc/%d/root%s", manager_pid,
			         path ?: "");
			snprintf(search.unit, sizeof(search.unit), "%s", unit->name);
			snprintf(search.other, sizeof(search.other), "%s", *name);
			if (guard_run(manager_pid, search_file, &search, sizeof(search), &scratch) <= 0)
				continue;
			ordering->setting = arena_printf(arena, "%s=%s", key, *name);
			ordering->file = arena_strdup(arena, path);
			ordering->line = search.line;
			return true;
		}
	}
	return false;
}

static bool is_lifted(sd_bus *bus, const struct unit *unit, const struct unit *other)
{
	cleanup(arena_free) struct arena arena = {};
	string_vec ordered = {};

	return bus && unit_read_list(bus, unit->name, "After", &arena, &ordered) >= 0 &&
	       unit_read_list(bus, unit->name, "Before", &arena, &ordered) >= 0 &&
	       !strings_contain(&ordered, other->id ?: other->name);
}

static struct ordering *read_ordering(int manager_pid, struct unit *unit, const struct unit *other)
{
	static const char *const keys[] = {"After", "Before"};
	struct ordering ordering = {.other = arena_strdup(&unit->arena, other->name)};

	/* Units are ordered one way only, so at most one of the two directions is written. */
	for (size_t i = 0; i < ARRAY_SIZE(keys) && !ordering.setting; i++)
		if (!search_unit(manager_pid, unit, other, keys[i], &unit->arena, &ordering))
			search_unit(manager_pid, other, unit, keys[i], &unit->arena, &ordering);
	return vec_push(&unit->arena, &unit->orderings, ordering);
}

static void ask_for_ordering(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                             unused nsec_t deadline)
{
	const struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct unit *unit = manager ? manager_find_unit(manager, need->unit) : NULL;
	const struct unit *other = manager ? manager_find_unit(manager, need->other_unit) : NULL;
	struct ordering *ordering;

	if (!unit || !other || unit_find_ordering(unit, other->name))
		return;
	ordering = read_ordering(manager->pid, unit, other);
	if (need->which && !ordering->setting)
		ordering->is_lifted = is_lifted(collect_manager_bus(collector, manager), unit, other);
}

const struct fact_reader ordering_fact_reader = {.ask = ask_for_ordering};
