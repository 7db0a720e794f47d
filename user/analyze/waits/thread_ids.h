/* Finds threads by their ids in their own PID namespace, which are the ids that a lock records as its owner.
 * *Namesakes* are threads in different namespaces that have the same id. */
#pragma once

#include "analyze/graph/analysis.h"

struct namesake {
	const struct process *process;
	const struct thread *thread;
};

typedef VEC(struct namesake) namesake_vec;

const struct thread *thread_ids_find(struct analysis *analysis, const struct process *process, int ns_tid);
/* Searches the live threads of all processes. There can be several matches, since two containers can
 * use the same id. */
namesake_vec thread_ids_find_anywhere(struct analysis *analysis, int namespace_depth, int ns_tid);
/* Whether the namespace's id of each of the process's threads is known. If not, reports a gap. */
bool thread_ids_are_known(struct analysis *analysis, const struct process *process);
