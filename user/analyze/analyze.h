/* From a snapshot to a verdict. Pure: the same snapshot gives the same findings, on any machine. */
#pragma once

#include "analyze/graph/move_reason.h"
#include "model/need.h"
#include "model/snapshot.h"

/* All of it is in the verdict's arena, or points into the snapshot. */
struct conclusion {
	struct verdict verdict;
	need_vec needs;        /* with these facts, it could say more */
	int_vec consulted;     /* the processes that the verdict rests on */
	nsec_t old_enough_at;  /* when the youngest wait will be old enough to suspect, or 0 */
	bool has_ageless_wait; /* one seems too young only because signals keep waking it */
};

struct conclusion analyze(const struct snapshot *snapshot);

enum chain_end {
	CHAIN_ENDS_IN_CYCLE,
	CHAIN_ENDS_AT_DEAD_END,
	CHAIN_ENDS_AT_MOVER, /* something that is not stuck */
	CHAIN_IS_CUT_SHORT
};

/* What one thread waits for, and where that ends. */
struct thread_chain {
	int tid;
	link_vec links;
	struct chain_node last;
	enum chain_end end;
	enum move_reason reason; /* why a mover can move */
};

typedef VEC(struct thread_chain) thread_chain_vec;

/* One for each thread in scope, whether or not it is part of a finding. It uses only the facts that are
 * there. */
thread_chain_vec analyze_chains(const struct snapshot *snapshot, struct arena *arena);
