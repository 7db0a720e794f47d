/* A *look* is one pass over all threads of the host. This brings a snapshot up to date with one, and keeps
 * the facts that still hold. */
#pragma once

#include "arch/arch.h"
#include "model/snapshot.h"
#include "target/tasks.h"

enum look {
	LOOK_FIRST, /* of a scan: what has run since the last one loses its facts */
	LOOK_AGAIN  /* to confirm them: what has run keeps them, but counts as able to move */
};

/* Sorts the list, which the snapshot then points into. */
void look_merge(struct snapshot *snapshot, const struct arch *arch, struct task_list *list, enum look look);
