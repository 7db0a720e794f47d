/* Which threads the solver has found in a deadlock or behind one, and which finding tells of it. */
#pragma once

#include "analyze/why/trail.h"

/* NULL if none of these is the root's. */
const struct finding *deadlocks_finding(struct inquiry *inquiry, const struct root *root,
                                        const finding_vec *findings);
