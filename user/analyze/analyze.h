/* The entry point of analysis, which turns a snapshot into a verdict. It is pure: the same snapshot gives the
 * same findings, on any machine. */
#pragma once

#include "analyze/graph/move_reason.h"
#include "model/need.h"
#include "model/snapshot.h"

/* The verdict, and what the caller needs to continue the scan. All its memory is in the verdict's arena or
 * in the snapshot. */
struct conclusion {
	struct verdict verdict;
	need_vec needs;           /* the facts to collect before analysing again */
	int_vec consulted;        /* the processes that the verdict rests on */
	int_vec suspects;         /* those in a finding, or in what may become one */
	nsec_t old_enough_at;     /* when the youngest wait will be old enough to suspect, or 0 */
	nsec_t stall_due_at;      /* when the next stall in the kernel will be --min-age old, or 0 */
	bool has_awake_bystander; /* a hang may be hidden by a thread that the look happened to catch awake */
	bool has_wait_of_unknown_age; /* some wait seems too young only because signals keep waking its thread
	                               */
};

struct conclusion analyze(const struct snapshot *snapshot);

enum chain_end {
	CHAIN_ENDS_IN_CYCLE,
	CHAIN_ENDS_AT_DEAD_END,
	CHAIN_ENDS_AT_MOVER, /* at a node that is not stuck */
	CHAIN_IS_CUT_SHORT
};

/* What one thread waits for, and where that ends. */
struct thread_chain {
	int tid;
	link_vec links;
	struct chain_node last;
	enum chain_end end;
	enum move_reason reason; /* with CHAIN_ENDS_AT_MOVER, why the last node can move */
};

typedef VEC(struct thread_chain) thread_chain_vec;

/* Returns a chain for each thread in scope, whether or not it is part of a finding. Uses only the facts that
 * the snapshot already has. */
thread_chain_vec analyze_chains(const struct snapshot *snapshot, struct arena *arena);
