/* A *look* is one pass over all threads of the host. This file updates a snapshot from a look, and keeps the
 * facts that still hold. */
#pragma once

#include "arch/arch.h"
#include "model/snapshot.h"
#include "target/tasks.h"

enum look {
	LOOK_FIRST, /* a scan's first look: whatever has run since the last scan loses its facts */
	LOOK_AGAIN  /* a confirming look: whatever has run keeps its facts, but counts as able to move */
};

/* Sorts the list, which the snapshot then points into. */
void look_merge(struct snapshot *snapshot, const struct arch *arch, struct task_list *list, enum look look);
