#include "output/state/ledger.h"

/* Ages are measured again in each scan, and vary by less than this. */
#define AGE_JITTER SECOND
enum {
	MOST_CONTINUED_EVENTS = 128
};

static struct reach reach_copy(struct arena *arena, const struct reach *reach)
{
	struct reach copy = {.waiters = reach->waiters};

	vec_foreach(pid, &reach->pids)
		vec_push(arena, &copy.pids, *pid);
	vec_foreach(unit, &reach->units)
		vec_push(arena, &copy.units, arena_strdup(arena, *unit));
	return copy;
}

static struct reach reach_of(struct arena *arena, const struct finding *finding)
{
	struct reach reach = reach_copy(arena, &(struct reach){finding->pids, finding->units, 0});

	vec_sort(&reach.pids, compare_ints);
	vec_sort(&reach.units, compare_strings);
	vec_foreach(link, &finding->chain)
		reach.waiters += MAX(link->from.count, 1);
	return reach;
}

#define sorted_has(vec, item, compare) \
	((vec)->count && bsearch(item, (vec)->items, (vec)->count, sizeof(*(item)), compare))

static bool reach_exceeds(const struct reach *now, const struct reach *told)
{
	vec_foreach(pid, &now->pids)
		if (!sorted_has(&told->pids, pid, compare_ints))
			return true;
	vec_foreach(unit, &now->units)
		if (!sorted_has(&told->units, unit, compare_strings))
			return true;
	return now->waiters > told->waiters;
}

/* Keeps the known `since` and timeline unless the new ones are better: a debugger resets a thread's age, and
 * restarting hangsnoop loses the history. Returns whether `seen` adds to what was known. */
static bool keep_history(struct finding *seen, const struct finding *known)
{
	bool earlier = seen->since < known->since - AGE_JITTER;
	bool sharper =
		known->since_is_lower_bound && !seen->since_is_lower_bound && seen->since <= known->since;
	bool longer = seen->timeline.count > known->timeline.count &&
	              (!known->timeline.count ||
	               seen->timeline.items[0].time <= known->timeline.items[0].time + AGE_JITTER);

	if (!earlier && !sharper) {
		seen->since = known->since;
		seen->since_is_lower_bound = known->since_is_lower_bound;
	}
	if (!longer)
		seen->timeline = known->timeline;
	return earlier || sharper || longer;
}

/* Appends the newer events to the kept timeline. The new timeline may have lost the oldest events, but gained
 * the one for which the finding is reported again. */
static void continue_timeline(struct arena *arena, event_vec *kept, const event_vec *seen)
{
	nsec_t last = kept->count ? kept->items[kept->count - 1].time : 0;

	vec_foreach(event, seen)
		if (event->time > last && kept->count < MOST_CONTINUED_EVENTS)
			vec_push(arena, kept, event_copy(arena, event));
}

static bool shows_exit(const struct finding *finding)
{
	vec_foreach(event, &finding->timeline)
		if (event->kind == EVENT_PROCESS_EXIT)
			return true;
	return false;
}

static bool raise_severity(struct ledger_entry *entry)
{
	enum severity severity = finding_severity(&entry->finding);

	if (severity <= entry->severity)
		return false;
	entry->severity = severity;
	entry->paged = 0;
	return true;
}

static struct ledger_entry enter(struct ledger *next, const struct ledger_entry *known, struct finding seen)
{
	struct ledger_entry entry = known ? *known : (struct ledger_entry){};
	bool surer = !known || seen.certainty > known->finding.certainty;
	bool has_history = !known || seen.timeline.count >= known->finding.timeline.count;
	bool died = known && shows_exit(&seen) && !shows_exit(&known->finding);
	event_vec timeline = seen.timeline;
	struct reach reach;
	bool worse;

	/* A scan that saw less does not lower the certainty: the alert would end, and then fire again. */
	if (known && seen.certainty < known->finding.certainty)
		seen = known->finding;
	if (known)
		next->changed |= keep_history(&seen, &known->finding);
	entry.finding = finding_copy(&next->arena, &seen);
	entry.present = true;
	entry.restored &= !surer;
	worse = raise_severity(&entry);
	if (surer || worse || !alert_labels_are_set(&entry.labels)) {
		entry.labels = alert_labels_of(&next->arena, &seen);
		next->changed = true;
	} else {
		entry.labels = alert_labels_copy(&next->arena, &entry.labels);
	}
	reach = reach_of(&next->arena, &seen);
	if (surer || worse || died || reach_exceeds(&reach, &entry.told)) {
		continue_timeline(&next->arena, &entry.finding.timeline, &timeline);
		entry.told = reach;
		entry.owed_to_console = entry.owed_to_journal = next->changed = true;
		/* A leak is found before its victims are, so save the evidence again as they grow in number,
		 * but only when that has doubled, to limit the writes. */
		if (surer || died || (has_history && reach.waiters >= 2 * entry.waiters_in_evidence)) {
			entry.owed_to_evidence = true;
			entry.waiters_in_evidence = reach.waiters;
		}
	} else {
		entry.told = reach_copy(&next->arena, &entry.told);
	}
	return entry;
}

static int by_urgency(const void *left, const void *right)
{
	const struct finding *a = &((const struct ledger_entry *)left)->finding;
	const struct finding *b = &((const struct ledger_entry *)right)->finding;

	if (a->certainty != b->certainty)
		return (int)b->certainty - (int)a->certainty;
	return a->since != b->since ? (a->since > b->since) - (a->since < b->since) : strcmp(a->id, b->id);
}

void ledger_update(struct ledger *ledger, const struct verdict *verdict)
{
	struct ledger next = {.changed = ledger->changed};
	struct table known = {}, seen = {};

	vec_foreach(entry, &ledger->entries)
		if (!entry->closed)
			table_set_string(&ledger->arena, &known, entry->finding.id, entry);
	vec_foreach(finding, &verdict->findings) {
		struct finding dated = *finding;

		if (table_get_string(&seen, finding->id))
			continue;
		table_set_string(&ledger->arena, &seen, finding->id, finding);
		if (!dated.since) {
			dated.since = verdict->origin.now;
			dated.since_is_lower_bound = true;
		}
		vec_push(&next.arena, &next.entries,
		         enter(&next, table_get_string(&known, finding->id), dated));
	}
	vec_foreach(entry, &ledger->entries) {
		struct ledger_entry *missing;

		if (entry->closed || table_get_string(&seen, entry->finding.id))
			continue;
		table_set_string(&ledger->arena, &seen, entry->finding.id, entry);
		missing = vec_push(&next.arena, &next.entries, *entry);
		missing->finding = finding_copy(&next.arena, &entry->finding);
		missing->told = reach_copy(&next.arena, &entry->told);
		missing->labels = alert_labels_copy(&next.arena, &entry->labels);
		missing->present = false;
	}
	vec_sort(&next.entries, by_urgency);
	arena_free(&ledger->arena);
	*ledger = next;
}

struct alert_labels ledger_labels(struct arena *arena, const struct ledger_entry *entry)
{
	return alert_labels_are_set(&entry->labels) ? entry->labels : alert_labels_of(arena, &entry->finding);
}

struct ledger_entry *ledger_restore(struct ledger *ledger, const struct finding *finding)
{
	/* Print it again, since this run's stdout may have a different reader. */
	return vec_push(&ledger->arena, &ledger->entries,
	                (struct ledger_entry){*finding, reach_of(&ledger->arena, finding),
	                                      finding_severity(finding), .restored = true,
	                                      .owed_to_console = true, .owed_to_evidence = true});
}
