/* The open findings: which are news, which are known, and which are missing. No I/O. */
#pragma once

#include "base/table.h"
#include "model/verdict.h"

/* Whom a finding involved when it was last told. */
struct reach {
	int_vec pids;     /* sorted */
	string_vec units; /* sorted */
	int64_t waiters;
};

struct ledger_entry {
	struct finding finding; /* as last seen, with the best `since` and timeline of all its sightings */
	struct reach told;
	bool present;  /* in the latest verdict */
	bool restored; /* told by an earlier run, at this certainty */
	bool closed;   /* resolved, and gone with the next verdict */

	/* What is still owed to each output. The ledger sets these, and the outputs clear them. */
	bool owed_to_console;
	bool owed_to_journal;
	bool owed_to_evidence;
	int64_t waiters_in_evidence;

	/* What the outputs remember. */
	int paged;   /* 1 + the highest certainty at which the journal was alerted, or 0 */
	int counted; /* 1 + the certainty at which this run's summary counts it, or 0 */
	bool counted_accepted;
};

/* Zero is an empty ledger. */
struct ledger {
	struct arena arena;
	VEC(struct ledger_entry) entries; /* the most urgent first */
	bool changed;                     /* in a way that should outlive a restart */
};

/* Copies what it keeps, and frees all that the ledger held before. */
void ledger_update(struct ledger *ledger, const struct verdict *verdict);
/* Adds a finding that an earlier run has told. It must live in the ledger's arena. */
struct ledger_entry *ledger_restore(struct ledger *ledger, const struct finding *finding);
