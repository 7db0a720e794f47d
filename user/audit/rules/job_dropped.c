/* The finding for a ring of orderings, which costs one of its units its start job. */
#include "audit/rules/ordering_cycles.h"
#include "base/text.h"

enum {
	MOST_NAMES = 6
};

/* Higher for an ordering that is more likely to be the mistake, and easier to remove. */
static int blame(const struct dependency *after)
{
	const char *file = after->place.file;

	if (!file)
		return 0;
	if (after->source != SOURCE_WRITTEN)
		return after->source == SOURCE_DEFAULT ? 2 : 1;
	return 3 + 4 * !!strstr(file, "/etc/systemd/") + 2 * !text_ends(after->owner->name, ".target") +
	       !text_after(after->owner->name, "systemd-");
}

static bool is_same_ordering(const struct ring_step *step, const struct dependency *other)
{
	return other->unit == step->after->unit && other->source != SOURCE_GUESSED;
}

void ring_choose_weakest(struct ring *ring)
{
	int best = -1;

	for (size_t i = 0; i < ring->steps.count; i++) {
		const struct ring_step *step = &ring->steps.items[i];
		int score = blame(step->after);

		/* An ordering that is given twice is as hard to remove as the harder of the two. */
		vec_foreach(other, &step->unit->related[RELATION_AFTER])
			if (is_same_ordering(step, other))
				score = MIN(score, blame(other));
		if (score > best) {
			best = score;
			ring->weakest = i;
		}
	}
}

static const char *list_names(struct arena *arena, string_vec names, const char *conjunction)
{
	const char *last;

	if (names.count < 2)
		return text_join(arena, &names, "");
	last = names.count > MOST_NAMES ? arena_printf(arena, "%zu more", names.count - MOST_NAMES + 1)
	                                : names.items[names.count - 1];
	names.count = MIN(names.count, (size_t)MOST_NAMES) - 1;
	return arena_printf(arena, "%s %s %s", text_join(arena, &names, ", "), conjunction, last);
}

static const char *removal(struct arena *arena, const struct dependency *after)
{
	if (after->source == SOURCE_WRITTEN && after->place.file)
		return arena_printf(arena, "remove %s from %s:%d", after->why, after->place.file,
		                    after->place.line);
	if (after->source == SOURCE_DEFAULT)
		return arena_printf(arena, "set DefaultDependencies=no in %s", after->owner->name);
	return arena_printf(arena, "change %s, where %s", after->owner->name, after->why);
}

static const char *advise(struct arena *arena, const struct ring *ring)
{
	const struct ring_step *weakest = &ring->steps.items[ring->weakest];
	const struct audit_unit *owner = weakest->after->owner;
	string_vec changes = {};
	const char *fix;

	vec_foreach(other, &weakest->unit->related[RELATION_AFTER])
		if (is_same_ordering(weakest, other) && changes.count < MOST_NAMES)
			vec_push(arena, &changes, removal(arena, other));
	fix = text_join(arena, &changes, ", and ");
	vec_foreach(step, &ring->steps)
		if (step != weakest && step->after->source == SOURCE_DEFAULT && step->after->owner == owner &&
		    weakest->after->source == SOURCE_WRITTEN)
			return arena_printf(arena, "%s; or, if that order is needed, %s", fix,
			                    removal(arena, step->after));
	return fix;
}

static const char *summarise(struct arena *arena, const struct ring *ring, string_vec units,
                             string_vec optional)
{
	const char *occasion =
		ring->at_boot ? "at boot" : arena_printf(arena, "when %s is started", ring->anchor->name);
	const char *outcome = "the cycle cannot be broken, since each of its jobs is required, so the whole "
			      "start would fail";

	if (optional.count)
		outcome = arena_printf(
			arena, "systemd would delete the start job of %s, and leave that unit inactive",
			optional.count == units.count ? "one of them" : list_names(arena, optional, "or"));
	return arena_printf(arena, "%s are ordered in a cycle: %s %s", list_names(arena, units, "and"),
	                    occasion, outcome);
}

/* Whether a ring through other instances of the same templates has been reported. A sample instance stands
 * for its template, and adds nothing to a real one. */
static bool repeats_template(struct audit_report *report, struct arena *arena, const struct ring *ring)
{
	string_vec names = {};
	bool has_sample = false, known;
	const char *key;

	vec_foreach(step, &ring->steps) {
		vec_push(arena, &names, audit_general_name(arena, step->unit));
		has_sample |= step->unit->sample || strstr(step->unit->name, "@" SAMPLE_INSTANCE ".");
	}
	vec_sort(&names, compare_strings);
	key = text_join(arena, &names, " ");
	known = table_get_string(&report->rings, key);
	table_set_string(&report->verdict->arena, &report->rings, key, report);
	return known && has_sample;
}

void audit_report_ring(struct audit_report *report, const struct ring *ring)
{
	struct arena *arena = &report->verdict->arena;
	struct finding finding = {.kind = KIND_JOB_DROPPED, .ends = ENDS_NEVER, .fix = advise(arena, ring)};
	string_vec optional = {};

	if (repeats_template(report, arena, ring))
		return;
	for (size_t i = 0; i < ring->steps.count; i++) {
		const struct ring_step *step = &ring->steps.items[(ring->weakest + i) % ring->steps.count];
		const struct dependency *after = step->after;

		vec_push(arena, &finding.units, step->unit->name);
		if (!step->required)
			vec_push(arena, &optional, step->unit->name);
		vec_push(arena, &finding.chain,
		         (struct link){
				 audit_unit_node(step->unit, NODE_JOB),
				 audit_unit_node(after->unit, NODE_JOB),
				 arena_printf(arena, "starts after %s: %s", after->unit->name, after->why),
				 after->place.file, .line = after->place.line});
		if (!ring->at_boot && audit_unit_is_settled(step->unit) && finding.notes.count < MOST_NAMES)
			vec_push(arena, &finding.notes,
			         arena_printf(arena, "%s has a job only if it is down at that time",
			                      step->unit->name));
	}
	vec_sort(&finding.units, compare_strings);
	vec_sort(&optional, compare_strings);
	finding.unit = optional.count ? optional.items[0] : ring->anchor->name;
	finding.summary = summarise(arena, ring, finding.units, optional);
	if (optional.count > 1)
		vec_push(arena, &finding.notes,
		         "which job systemd deletes can differ from one start to the next");
	if (optional.count)
		vec_push(arena, &finding.notes,
		         "a unit that requires the one whose job is deleted loses its own job too");
	audit_report_add(report, &finding, text_join(arena, &finding.units, " "));
}
