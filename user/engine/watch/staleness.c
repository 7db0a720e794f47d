#include "engine/watch/staleness.h"

#define LONGEST_JOURNAL_PAUSE (15 * SECOND)
enum {
	PAUSE_FOR_COST = 400
};

bool unit_has_lost_a_process(const struct snapshot *snapshot, const struct unit *unit)
{
	return (unit->main_pid && !snapshot_find_process(snapshot, unit->main_pid)) ||
	       (unit->control_pid && !snapshot_find_process(snapshot, unit->control_pid));
}

bool manager_is_cluttered(const struct manager *manager)
{
	size_t known = 0;

	vec_foreach(unit, &manager->units)
		known += unit->fact.state == FACT_KNOWN;
	return manager->units.count > 2 * known + 1000;
}

bool drops_may_be_read(const struct drops *drops, size_t managers, nsec_t now)
{
	return drops->read_at + (nsec_t)managers * MIN(MAX(drops->cost * PAUSE_FOR_COST, JOURNAL_DELAY),
	                                               LONGEST_JOURNAL_PAUSE) <=
	       now;
}
