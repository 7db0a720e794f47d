/* Brings a snapshot up to date with a list of threads, keeping the facts that still hold. */
#pragma once

#include "model/snapshot.h"
#include "target/tasks.h"

enum look {
	LOOK_FIRST, /* of a scan: what has run since the last one loses its facts */
	LOOK_AGAIN  /* to confirm them: what has run keeps them, but counts as able to move */
};

/* Sorts the list, which the snapshot then points into. */
void look_merge(struct snapshot *snapshot, struct task_list *list, enum look look);
/* A start time, as /proc and BPF both give it. */
nsec_t look_round_start(uint64_t start);
