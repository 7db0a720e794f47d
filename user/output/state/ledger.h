/* The *ledger* tracks the open findings from one verdict to the next: which are new, which are already
 * reported, and which have gone missing. It does no I/O. */
#pragma once

#include "base/table.h"
#include "model/severity.h"
#include "model/verdict.h"
#include "output/state/alert_labels.h"

/* The processes, units and number of waiters that a finding involves. A finding is reported
 * again when this grows. */
struct reach {
	int_vec pids;     /* sorted */
	string_vec units; /* sorted */
	int64_t waiters;
};

struct ledger_entry {
	struct finding finding; /* as last seen, with the best `since` and timeline of all its sightings */
	struct reach told;
	/* To Prometheus, an alert with other labels is another alert. So the severity never falls, and the
	 * labels change only when it or the certainty rises. They are not set after the state of a release
	 * without them was restored, until a scan sees the finding. */
	enum severity severity;
	struct alert_labels labels;
	bool present;  /* in the latest verdict */
	bool restored; /* reported by an earlier run, at this certainty */
	bool closed;   /* resolved; the next verdict removes it */

	/* Which outputs have yet to get this finding. The ledger sets these, and the outputs clear them. */
	bool owed_to_console;
	bool owed_to_journal;
	bool owed_to_evidence;
	int64_t waiters_in_evidence;

	/* State that the outputs keep for this finding. */
	int paged;   /* 1 + the highest certainty at which the journal was alerted at this severity, or 0 */
	int counted; /* 1 + the certainty at which this run's summary counts it, or 0 */
	bool counted_accepted;
};

/* A zeroed struct is an empty ledger. */
struct ledger {
	struct arena arena;
	VEC(struct ledger_entry) entries; /* the most urgent first */
	bool changed;                     /* the state file needs to be written again */
};

/* Merges a verdict into the ledger. Copies what it keeps, and frees all that the ledger held before. */
void ledger_update(struct ledger *ledger, const struct verdict *verdict);
/* The entry's labels, or for now those of its finding if it has none. */
struct alert_labels ledger_labels(struct arena *arena, const struct ledger_entry *entry);
/* Adds a finding that an earlier run reported. The finding's data must be in the ledger's arena. */
struct ledger_entry *ledger_restore(struct ledger *ledger, const struct finding *finding);
