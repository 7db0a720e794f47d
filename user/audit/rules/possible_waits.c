#include "audit/rules/possible_waits.h"

#include "audit/rules/digraph.h"

enum {
	LONGEST_SCANNED_LIST = 64
};

static size_t job_node(const struct audit_unit *unit, enum job_side side)
{
	return JOB_SIDES * unit->index + side;
}

static void add_possible_waits(struct digraph *waits, const struct audit_unit *unit)
{
	vec_foreach(earlier, &unit->related[RELATION_AFTER]) {
		for (enum job_side side = 0; side < JOB_SIDES; side++) {
			digraph_add(waits, job_node(unit, SIDE_START), job_node(earlier->unit, side));
			digraph_add(waits, job_node(earlier->unit, side), job_node(unit, SIDE_STOP));
		}
	}
	vec_foreach(call, &unit->calls)
		for (enum job_side side = 0; side < JOB_SIDES; side++)
			if (job_call_blocks(call) && call->target &&
			    request_has_side(job_call_request(call), side))
				digraph_add(waits, job_node(unit, job_call_held_side(call)),
				            job_node(call->target, side));
}

static bool shares_component(const struct possible_waits *waits, size_t job, const struct audit_unit *other)
{
	return waits->components[job] == waits->components[job_node(other, SIDE_START)] ||
	       waits->components[job] == waits->components[job_node(other, SIDE_STOP)];
}

/* Marks the units whose jobs can matter to a cycle, and all that pull those in. */
static const bool *find_relevant(struct arena *arena, const struct possible_waits *waits,
                                 const audit_unit_vec *units)
{
	size_t *sizes = arena_array(arena, size_t, JOB_SIDES * units->count);
	bool *relevant = arena_array(arena, bool, units->count);
	audit_unit_vec queue = {};

	for (size_t job = 0; job < JOB_SIDES * units->count; job++)
		sizes[waits->components[job]]++;
	vec_foreach(unit, units)
		if ((*unit)->calls.count || sizes[waits->components[job_node(*unit, SIDE_START)]] > 1)
			vec_push(arena, &queue, *unit);
	for (size_t i = 0; i < queue.count; i++) {
		const struct audit_unit *unit = queue.items[i];

		if (relevant[unit->index])
			continue;
		relevant[unit->index] = true;
		vec_foreach(puller, &unit->related[RELATION_PULLED_BY])
			vec_push(arena, &queue, puller->unit);
	}
	return relevant;
}

static void keep_dependencies(struct arena *arena, struct possible_waits *waits,
                              const struct audit_unit *unit, const bool *relevant)
{
	dependency_vec *kept = &waits->earlier[unit->index];

	vec_foreach(pull, &unit->related[RELATION_PULLS])
		if (relevant[pull->unit->index])
			vec_push(arena, &waits->pulls[unit->index], *pull);
	/* A unit outside the cycle can still make a call that gives a job to one inside. */
	vec_foreach(earlier, &unit->related[RELATION_AFTER])
		if (earlier->unit->calls.count ||
		    shares_component(waits, job_node(unit, SIDE_START), earlier->unit))
			vec_push(arena, kept, *earlier);
	for (size_t i = kept->count; kept->count > LONGEST_SCANNED_LIST && i--;) {
		size_t pair[] = {unit->index, kept->items[i].unit->index};

		table_set(arena, &waits->orderings, pair, sizeof(pair), &kept->items[i]);
	}
}

struct possible_waits possible_waits_find(struct arena *arena, const audit_unit_vec *units)
{
	cleanup(arena_free) struct arena scratch = {};
	struct digraph jobs = digraph_new(&scratch, JOB_SIDES * units->count),
		       stops = digraph_new(&scratch, units->count);
	struct possible_waits waits = {.earlier = arena_array(arena, dependency_vec, units->count),
	                               .pulls = arena_array(arena, dependency_vec, units->count)};
	const bool *relevant;

	vec_foreach(unit, units) {
		add_possible_waits(&jobs, *unit);
		vec_foreach(stopped, &(*unit)->related[RELATION_STOPS])
			digraph_add(&stops, (*unit)->index, stopped->unit->index);
	}
	waits.components = arena_copy(arena, digraph_components(&jobs), jobs.size * sizeof(size_t));
	waits.stop_components = arena_copy(arena, digraph_components(&stops), stops.size * sizeof(size_t));
	relevant = find_relevant(&scratch, &waits, units);
	vec_foreach(unit, units)
		keep_dependencies(arena, &waits, *unit, relevant);
	return waits;
}

bool possible_waits_have_cycle(const struct possible_waits *waits, const struct job_call *call)
{
	for (enum job_side side = 0; side < JOB_SIDES; side++)
		if (request_has_side(job_call_request(call), side) &&
		    waits->components[job_node(call->target, side)] ==
		            waits->components[job_node(call->caller, job_call_held_side(call))])
			return true;
	return false;
}

const struct dependency *possible_waits_look_up(const struct possible_waits *waits,
                                                const struct audit_unit *later,
                                                const struct audit_unit *earlier)
{
	size_t pair[] = {later->index, earlier->index};

	return table_get(&waits->orderings, pair, sizeof(pair));
}
