/* A *record* is one item of output, before it is formatted as JSON, text or a journal entry. */
#pragma once

#include "output/format/told.h"
#include "output/state/tally.h"

enum record_type {
	RECORD_READY,
	RECORD_EVENT,
	RECORD_WAIT,
	RECORD_FINDING,
	RECORD_RESOLVED,
	RECORD_COVERAGE,
	RECORD_SUMMARY
};

/* Not an enumerator, so that the compiler can warn of each switch that lacks a new type. */
#define RECORD_TYPES (RECORD_SUMMARY + 1)

/* Only the fields of its type are set. */
struct record {
	enum record_type type;
	const struct origin *origin;
	const string_vec *probes;
	const struct event *event;
	const struct answer *answer;
	const struct finding *finding;
	enum severity severity; /* of the finding */
	struct told *told;      /* if answers came before this finding: what its text need not repeat */
	enum resolution resolution;
	const struct gap *gap;
	const struct tally *tally;
};

static inline struct record record_of_entry(enum record_type type, const struct origin *origin,
                                            const struct ledger_entry *entry)
{
	return (struct record){type, origin, .finding = &entry->finding, .severity = entry->severity};
}
