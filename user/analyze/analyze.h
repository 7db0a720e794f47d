/* From a snapshot to a verdict. Pure: the same snapshot gives the same findings, on any machine. */
#pragma once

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
