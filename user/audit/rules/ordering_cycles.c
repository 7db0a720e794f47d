/* Searches for rings: first in the transaction of boot, then in that of each unit that nothing pulls in. Any
 * other transaction is a part of one of those. */
#include "audit/rules/ordering_cycles.h"

#include "audit/rules/digraph.h"
#include "base/clock.h"

enum {
	MOST_ROUNDS = 16 /* how often a transaction is searched again, without the orderings already blamed */
};

struct ring_marks {
	bool suspect;     /* it would be in a ring if every unit had a job */
	bool relevant;    /* it is a suspect, or pulls one in */
	bool covered;     /* all that it pulls in has been part of a transaction that was searched */
	size_t member_of; /* these three hold the number of the transaction for which they are true */
	size_t spread_in;
	size_t required_in;
	size_t position; /* in `members` */
};

typedef VEC(const struct audit_unit *) unit_list;

struct ring_search {
	struct arena *arena;
	struct audit_report *report;
	const struct audit_system *system;
	struct ring_marks *marks;
	struct table blamed; /* pairs of units whose ordering a finding says to remove */
	size_t transaction;
	const struct audit_unit *anchor;
	unit_list members; /* the suspects that have a job */
	unit_list queue;
};

static struct ring_marks *marks_of(const struct ring_search *search, const struct audit_unit *unit)
{
	return &search->marks[unit->index];
}

static bool is_certain(const struct dependency *dependency)
{
	return dependency->source != SOURCE_GUESSED && dependency->unit->loadable;
}

static const size_t *components_by(struct arena *arena, const audit_unit_vec *units, enum relation relation)
{
	struct digraph graph = digraph_new(arena, units->count);

	vec_foreach(unit, units)
		vec_foreach(dependency, &(*unit)->related[relation])
			if ((*unit)->loadable && is_certain(dependency))
				digraph_add(&graph, (*unit)->index, dependency->unit->index);
	return digraph_components(&graph);
}

/* Returns whether there are any. */
static bool mark_suspects(struct ring_search *search)
{
	const audit_unit_vec *units = &search->system->units;
	const size_t *components = components_by(search->arena, units, RELATION_AFTER);
	size_t *sizes = arena_array(search->arena, size_t, units->count);
	unit_list relevant = {};

	for (size_t i = 0; i < units->count; i++)
		sizes[components[i]]++;
	for (size_t i = 0; i < units->count; i++) {
		search->marks[i].suspect = search->marks[i].relevant = sizes[components[i]] > 1;
		if (search->marks[i].suspect)
			vec_push(search->arena, &relevant, units->items[i]);
	}
	for (size_t i = 0; i < relevant.count; i++) {
		vec_foreach(puller, &relevant.items[i]->related[RELATION_PULLED_BY]) {
			if (!marks_of(search, puller->unit)->relevant)
				vec_push(search->arena, &relevant, puller->unit);
			marks_of(search, puller->unit)->relevant = true;
		}
	}
	return relevant.count;
}

/* After boot, systemd leaves out the units that are up already. An ordinary service may have been stopped
 * since, but the targets and the early units have not. */
static bool gives_job(const struct ring_search *search, const struct dependency *pull)
{
	const struct audit_unit *unit = pull->unit;

	if (!unit->loadable || !marks_of(search, unit)->relevant)
		return false;
	return search->anchor == search->system->default_target || !audit_unit_is_settled(unit) ||
	       (unit->default_dependencies && unit->commands.count);
}

static void add_member(struct ring_search *search, const struct audit_unit *unit)
{
	struct ring_marks *marks = marks_of(search, unit);

	if (!marks->suspect || marks->member_of == search->transaction)
		return;
	marks->member_of = search->transaction;
	marks->position = search->members.count;
	vec_push(search->arena, &search->members, unit);
}

/* Goes down from the anchor for as long as there is only one way to a suspect. Many anchors often lead to one
 * target, whose transaction then needs searching only once. Returns NULL if it has been searched. */
static const struct audit_unit *first_branching(struct ring_search *search)
{
	const struct audit_unit *unit = search->anchor;

	while (!marks_of(search, unit)->covered) {
		const struct dependency *only = NULL;
		size_t ways = 0;

		marks_of(search, unit)->covered = true;
		vec_foreach(pull, &unit->related[RELATION_PULLS]) {
			if (gives_job(search, pull)) {
				only = pull;
				ways++;
			}
		}
		if (ways != 1 || only->only_checks || marks_of(search, unit)->suspect)
			return unit;
		unit = only->unit;
	}
	return NULL;
}

static void build_transaction(struct ring_search *search, const struct audit_unit *first)
{
	search->transaction++;
	search->members.count = search->queue.count = 0;
	vec_push(search->arena, &search->queue, first);
	for (size_t i = 0; i < search->queue.count; i++) {
		const struct audit_unit *unit = search->queue.items[i];

		if (marks_of(search, unit)->spread_in == search->transaction)
			continue;
		marks_of(search, unit)->spread_in = search->transaction;
		marks_of(search, unit)->covered = true;
		add_member(search, unit);
		vec_foreach(pull, &unit->related[RELATION_PULLS]) {
			if (!gives_job(search, pull))
				continue;
			if (pull->only_checks)
				add_member(search, pull->unit);
			else
				vec_push(search->arena, &search->queue, pull->unit);
		}
	}
}

static void mark_required(struct ring_search *search)
{
	if (marks_of(search, search->anchor)->required_in == search->transaction)
		return;
	marks_of(search, search->anchor)->required_in = search->transaction;
	search->queue.count = 0;
	vec_push(search->arena, &search->queue, search->anchor);
	for (size_t i = 0; i < search->queue.count; i++) {
		vec_foreach(pull, &search->queue.items[i]->related[RELATION_PULLS]) {
			struct ring_marks *marks = marks_of(search, pull->unit);

			if (!pull->required || !marks->relevant || marks->required_in == search->transaction)
				continue;
			marks->required_in = search->transaction;
			if (!pull->only_checks || marks->spread_in == search->transaction)
				vec_push(search->arena, &search->queue, pull->unit);
		}
	}
}

static bool orders_jobs(const struct ring_search *search, const struct audit_unit *unit,
                        const struct dependency *after)
{
	size_t pair[] = {unit->index, after->unit->index};

	return is_certain(after) && marks_of(search, after->unit)->member_of == search->transaction &&
	       !table_get(&search->blamed, pair, sizeof(pair));
}

/* The shortest ring through the unit, or one without steps. `arrivals` has a zeroed slot for each member. */
static struct ring shortest_ring(struct ring_search *search, struct arena *arena,
                                 const struct audit_unit *first, const size_t *components,
                                 struct ring_step *arrivals)
{
	struct ring ring = {.anchor = search->anchor,
	                    .at_boot = search->anchor == search->system->default_target};
	size_t home = marks_of(search, first)->position;
	unit_list queue = {};

	vec_push(arena, &queue, first);
	for (size_t i = 0; i < queue.count && !arrivals[home].unit; i++) {
		const struct audit_unit *unit = queue.items[i];

		vec_foreach(after, &unit->related[RELATION_AFTER]) {
			size_t next = marks_of(search, after->unit)->position;

			if (!orders_jobs(search, unit, after) || components[next] != components[home] ||
			    arrivals[next].unit)
				continue;
			arrivals[next] = (struct ring_step){.unit = unit, .after = after};
			vec_push(arena, &queue, after->unit);
		}
	}
	for (size_t at = home; arrivals[at].unit && (at != home || !ring.steps.count);
	     at = marks_of(search, arrivals[at].unit)->position)
		vec_push(arena, &ring.steps, arrivals[at]);
	for (size_t i = 0; i < ring.steps.count / 2; i++) {
		struct ring_step *mirror = &ring.steps.items[ring.steps.count - 1 - i], step = *mirror;

		*mirror = ring.steps.items[i];
		ring.steps.items[i] = step;
	}
	return ring;
}

static void report_ring(struct ring_search *search, struct ring *ring)
{
	size_t pair[2];

	mark_required(search);
	vec_foreach(step, &ring->steps)
		step->required = marks_of(search, step->unit)->required_in == search->transaction;
	ring_choose_weakest(ring);
	pair[0] = ring->steps.items[ring->weakest].unit->index;
	pair[1] = ring->steps.items[ring->weakest].after->unit->index;
	table_set(search->arena, &search->blamed, pair, sizeof(pair), search);
	audit_report_ring(search->report, ring);
}

/* Reports one ring for each strongly connected component of the members. Returns whether there was any. */
static bool report_round(struct ring_search *search)
{
	cleanup(arena_free) struct arena scratch = {};
	size_t count = search->members.count;
	struct digraph graph = digraph_new(&scratch, count);
	struct ring_step *arrivals = arena_array(&scratch, struct ring_step, count);
	const struct audit_unit **firsts = arena_array(&scratch, const struct audit_unit *, count);
	const size_t *components;
	bool found = false;

	for (size_t i = 0; i < count; i++)
		vec_foreach(after, &search->members.items[i]->related[RELATION_AFTER])
			if (orders_jobs(search, search->members.items[i], after))
				digraph_add(&graph, i, marks_of(search, after->unit)->position);
	components = digraph_components(&graph);
	/* Start from the first name, so that the ring and its fingerprint do not depend on the order of
	 * files. */
	for (size_t i = 0; i < count; i++)
		if (!firsts[components[i]] ||
		    strcmp(search->members.items[i]->name, firsts[components[i]]->name) < 0)
			firsts[components[i]] = search->members.items[i];
	for (size_t i = 0; i < count && firsts[i]; i++) {
		struct ring ring = shortest_ring(search, &scratch, firsts[i], components, arrivals);

		if (!ring.steps.count)
			continue;
		if (audit_report_is_full(search->report))
			return false;
		report_ring(search, &ring);
		found = true;
	}
	return found;
}

static void search_transaction(struct ring_search *search, const struct audit_unit *anchor)
{
	struct verdict *verdict = search->report->verdict;
	const struct audit_unit *first;

	if (!anchor || !anchor->loadable || !marks_of(search, anchor)->relevant)
		return;
	search->anchor = anchor;
	first = first_branching(search);
	if (!first)
		return;
	build_transaction(search, first);
	for (int round = 0; round < MOST_ROUNDS; round++)
		if (clock_now() >= search->system->deadline || !report_round(search))
			return;
	gap_add(&verdict->arena, &verdict->gaps,
	        (struct gap){GAP_LIMIT, anchor->name,
	                     "it starts units with more ordering cycles than are listed",
	                     "remove those that are listed, and run the audit again", .blind = true});
}

void audit_report_ordering_cycles(struct audit_report *report, const struct audit_system *system)
{
	cleanup(arena_free) struct arena scratch = {};
	size_t count = system->units.count;
	struct ring_search search = {&scratch, report, system,
	                             .marks = arena_array(&scratch, struct ring_marks, count)};
	const size_t *ranks;
	unit_list *by_rank;

	if (!mark_suspects(&search))
		return;
	search_transaction(&search, system->default_target);
	/* A unit ranks above those that it pulls in, so their transactions are covered by its own. */
	ranks = components_by(&scratch, &system->units, RELATION_PULLS);
	by_rank = arena_array(&scratch, unit_list, count);
	for (size_t i = 0; i < count; i++)
		vec_push(&scratch, &by_rank[ranks[i]], system->units.items[i]);
	for (size_t rank = count; rank-- && clock_now() < system->deadline;)
		vec_foreach(unit, &by_rank[rank])
			search_transaction(&search, *unit);
}
