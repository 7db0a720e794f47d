#include "output/state/tally.h"

#include "output/settings.h"

void tally_scan(struct tally *tally, const struct verdict *verdict)
{
	tally->complete = (tally->complete || !tally->scans) && !gaps_are_blind(&verdict->gaps);
	tally->scans++;
	tally->processes = verdict->processes;
	tally->threads = verdict->threads;
	tally->jobs = verdict->jobs;
	tally->units = verdict->units;
	tally->is_of_core = verdict->is_of_core;
	tally->unjudged = verdict->unjudged;
	tally->asked = verdict->asked;
}

void tally_finding(struct tally *tally, struct ledger_entry *entry, enum certainty fail_on)
{
	const struct finding *finding = &entry->finding;

	if (entry->counted)
		tally->findings[entry->counted - 1]--;
	tally->findings[finding->certainty]++;
	tally->accepted += finding->accepted - entry->counted_accepted;
	entry->counted = 1 + (int)finding->certainty;
	entry->counted_accepted = finding->accepted;
	if (!finding->accepted && finding->certainty >= fail_on)
		tally->status = MAX(tally->status,
		                    finding->certainty == CERTAINTY_PROVEN ? EXIT_PROVEN : EXIT_SUSPECTED);
}

int64_t tally_total(const struct tally *tally)
{
	int64_t total = 0;

	for (int certainty = 0; certainty < CERTAINTIES; certainty++)
		total += tally->findings[certainty];
	return total;
}
