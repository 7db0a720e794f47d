/* Loads the units, follows their commands, and hands the calls to analysis. */
#include <fnmatch.h>

#include "audit/audit.h"
#include "audit/shell/shell.h"
#include "audit/units/unit_relations.h"
#include "base/clock.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	MOST_CALLS = 200000
};

struct resolver {
	struct unit_set *set;
	struct table instantiated; /* the templates that have a real instance */
	size_t calls;
};

bool audit_is_out_of_time(struct verdict *verdict, nsec_t deadline)
{
	if (clock_now() < deadline)
		return false;
	gap_add(&verdict->arena, &verdict->gaps,
	        (struct gap){GAP_TIMEOUT, "audit", "time ran out before everything was examined",
	                     "raise --timeout", .blind = true});
	return true;
}

static void note_unresolved(struct arena *arena, const struct job_call *call)
{
	const char *detail = arena_printf(arena, "the unit given to `%s %s` cannot be worked out (%s= of %s)",
	                                  call->tool, call->verb, call->exec->key, call->caller->name);

	if (job_call_blocks(call) ? call->unordered || call->polls
	                          : !call->only_if_active || call->request != REQUEST_RESTART)
		return;
	gap_add(arena, &call->caller->gaps,
	        (struct gap){GAP_NOT_EXAMINED,
	                     arena_printf(arena, "%s:%d", call->place.file, call->place.line), detail,
	                     job_call_blocks(call) ? "name the unit in the script, or add --no-block"
	                                           : "name the unit in the script",
	                     .blind = true});
}

/* For a name such as b@$i.service, substitutes an instance: the template is known, and that
 * decides the ordering. */
static const char *with_sample_instance(const struct unit_set *set, const struct job_call *call,
                                        const char *name)
{
	const char *sample;

	if (text_is_known(name) || !strchr(name, '@') || !unit_name_type(name))
		return name;
	sample = unit_name_with_instance(
		set->arena, name, unit_name_instance(set->arena, call->caller->name) ?: SAMPLE_INSTANCE);
	return unit_index_fragment(&set->index, unit_index_real_name(&set->index, sample)) ? sample : name;
}

static void keep_call(struct resolver *resolver, struct job_call call, struct audit_unit *target)
{
	call.target = target;
	if (++resolver->calls <= MOST_CALLS)
		vec_push(resolver->set->arena, &call.caller->calls, call);
	else
		gap_add(resolver->set->arena, resolver->set->index.gaps,
		        (struct gap){GAP_LIMIT, "calls",
		                     "there are over 200,000, and the rest were not examined",
		                     .blind = true});
}

static void resolve_call(struct resolver *resolver, const struct job_call *call)
{
	struct unit_set *set = resolver->set;
	const char *name =
		with_sample_instance(set, call, unit_name_from_argument(set->arena, call->argument));
	bool is_made_up = call->caller->sample && strstr(unit_name_prefix(set->arena, name), SAMPLE_INSTANCE);

	if (call->transient.count) {
		name = unit_name_is_valid(name) ? name : "run-transient.service";
		/* systemd refuses the name of a unit that has a file. */
		if (!unit_index_fragment(&set->index, unit_index_real_name(&set->index, name)))
			keep_call(resolver, *call,
			          unit_set_add_transient(set, name, &call->transient, call->place));
	} else if (!text_is_known(name) || is_made_up) {
		if (!is_made_up ||
		    !table_get_string(&resolver->instantiated, audit_general_name(set->arena, call->caller)))
			note_unresolved(set->arena, call);
	} else if (strpbrk(name, "*?[")) {
		vec_foreach(unit, &set->units)
			if ((*unit)->file && fnmatch(name, (*unit)->name, FNM_NOESCAPE) == 0)
				keep_call(resolver, *call, *unit);
	} else {
		keep_call(resolver, *call, unit_set_get(set, name));
	}
}

/* A call can name an instance that nothing else names. That unit is added to the set, and its commands
 * are followed in turn. */
static void follow_commands(struct unit_set *set, struct verdict *verdict)
{
	struct script_library library = {set->index.tree, .default_assignments = &set->manager.environment};
	struct resolver resolver = {.set = set};

	for (size_t i = 0; i < set->units.count && !audit_is_out_of_time(verdict, set->index.tree->deadline);
	     i++) {
		struct audit_unit *unit = set->units.items[i];
		job_call_vec written;

		if (!unit->sample)
			table_set_string(set->arena, &resolver.instantiated,
			                 audit_general_name(set->arena, unit), unit);
		if (resolver.calls <= MOST_CALLS)
			unit_follow_commands(&library, unit);
		written = unit->calls;
		unit->calls = (job_call_vec){};
		vec_foreach(call, &written)
			if (!tree_is_overdue(set->index.tree))
				resolve_call(&resolver, call);
		unit_set_load_queued(set);
		verdict->units += unit->file != NULL;
	}
}

static string_vec real_names(struct unit_set *set, const string_vec *scope, struct verdict *verdict)
{
	string_vec names = {};

	vec_foreach(name, scope) {
		const struct audit_unit *unit = unit_set_get(set, *name);

		unit_set_load_queued(set);
		vec_push(set->arena, &names, unit ? audit_general_name(set->arena, unit) : *name);
		if (!unit || !unit->file)
			gap_add(set->arena, &verdict->gaps,
			        (struct gap){GAP_NOT_EXAMINED, *name, "it has no unit file",
			                     "check the name given to --unit", .blind = true});
	}
	return names;
}

static bool in_scope(struct arena *arena, const string_vec *scope, const char *name)
{
	return !scope->count ||
	       strings_contain(scope, audit_general_name(arena, &(struct audit_unit){.name = name}));
}

static void keep_scope(const struct unit_set *set, const string_vec *scope, struct audit_report *report)
{
	struct verdict *verdict = report->verdict;
	size_t kept = 0;

	vec_foreach(finding, &verdict->findings) {
		bool involved = false;

		vec_foreach(name, &finding->units)
			involved |= in_scope(set->arena, scope, *name);
		if (involved)
			verdict->findings.items[kept++] = *finding;
	}
	verdict->findings.count = kept;
	report->positions = (struct table){};
	vec_foreach(unit, &set->units)
		if (in_scope(set->arena, scope, (*unit)->name))
			vec_foreach(gap, &(*unit)->gaps)
				gap_add(set->arena, &verdict->gaps, *gap);
}

void audit_units(struct audit_report *report, const char *root, const string_vec *scope, nsec_t deadline)
{
	struct verdict *verdict = report->verdict;
	struct tree tree = {&verdict->arena, .root = root, .deadline = deadline};
	struct audit_system system;
	struct unit_set set;
	string_vec names;

	unit_set_load(&set, &tree, &verdict->gaps);
	names = real_names(&set, scope, verdict);
	follow_commands(&set, verdict);
	if (!verdict->units && !audit_is_out_of_time(verdict, deadline))
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_NOT_EXAMINED, *root ? root : "/", "it holds no unit files",
		                     "give --root a system's root, or a folder of unit files",
		                     .blind = true});
	unit_relations_finish(&set);
	system = (struct audit_system){set.units, tree.partial, unit_set_get(&set, "default.target"),
	                               deadline};
	if (!audit_is_out_of_time(verdict, deadline)) {
		audit_report_boot_waits(report, &system);
		audit_report_ordering_cycles(report, &system);
		audit_report_call_cycles(report, &system);
		audit_report_healers(report, &system);
	}
	/* Each stage stops at the deadline without a word. */
	audit_is_out_of_time(verdict, deadline);
	keep_scope(&set, &names, report);
}
