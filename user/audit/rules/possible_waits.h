/* What the search for job cycles can leave out. It comes from the graph of every wait that there would be if
 * each unit had both a start job and a stop job: a real cycle lies within one strongly connected component of
 * that graph. */
#pragma once

#include "audit/model.h"
#include "base/table.h"

struct possible_waits {
	const size_t *components;      /* by job */
	const size_t *stop_components; /* by unit, in the graph along which stops are propagated */
	dependency_vec *earlier;       /* by unit: those of its After= that can matter to a cycle */
	dependency_vec *pulls;         /* the same for what it pulls in */
	struct table orderings;        /* a pair of units -> struct dependency, for units with long lists */
};

struct possible_waits possible_waits_find(struct arena *arena, const audit_unit_vec *units);
/* Whether the call's job could wait for the caller's if every unit had a job. */
bool possible_waits_have_cycle(const struct possible_waits *waits, const struct job_call *call);
/* The ordering of `later` after `earlier`. NULL if there is none, or if the list is short enough to go
 * through. */
const struct dependency *possible_waits_look_up(const struct possible_waits *waits,
                                                const struct audit_unit *later,
                                                const struct audit_unit *earlier);
