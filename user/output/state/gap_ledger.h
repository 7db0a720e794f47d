/* Remembers which gaps in coverage have been reported, so that each is reported once while it lasts. */
#pragma once

#include "base/table.h"
#include "model/coverage.h"

/* A gap must be absent this long to be reported again, so that one that comes and goes counts as one gap. */
#define GAP_MEMORY MINUTE

struct reported_gap {
	const char *key;
	nsec_t last_seen;
	bool blind;
	bool current; /* in the latest scan, however long ago that was */
};

/* A zeroed struct is an empty ledger. */
struct gap_ledger {
	struct arena arena;
	VEC(struct reported_gap) told;
};

/* Returns those of the current gaps that are new or have become blind, in `arena`. */
gap_vec gap_ledger_update(struct gap_ledger *ledger, const gap_vec *current, nsec_t now, struct arena *arena);
