/* The gaps in coverage that have been told, so that each is told once while it lasts. */
#pragma once

#include "base/table.h"
#include "model/coverage.h"

/* A gap must stay away this long to be news again: one that comes and goes is one gap. */
#define GAP_MEMORY MINUTE

struct told_gap {
	const char *key;
	nsec_t last_seen;
	bool blind;
	bool current; /* in the latest scan, however long ago that was */
};

/* Zero is an empty ledger. */
struct gap_ledger {
	struct arena arena;
	VEC(struct told_gap) told;
};

/* Returns those of the current gaps that are news, in `arena`. */
gap_vec gap_ledger_update(struct gap_ledger *ledger, const gap_vec *current, nsec_t now, struct arena *arena);
