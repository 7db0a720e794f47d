/* Threads by the ids that they have in their own PID namespace, which are the ones in a lock's memory. */
#pragma once

#include "analyze/graph/analysis.h"

struct namesake {
	const struct process *process;
	const struct thread *thread;
};

typedef VEC(struct namesake) namesake_vec;

const struct thread *thread_ids_find(struct analysis *analysis, const struct process *process, int ns_tid);
/* Live threads of any process. Two containers can have the same number. */
namesake_vec thread_ids_find_anywhere(struct analysis *analysis, int namespace_depth, int ns_tid);
/* Whether each of its threads' own ids is known. If not, that is a gap. */
bool thread_ids_are_known(struct analysis *analysis, const struct process *process);
