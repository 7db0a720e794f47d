/* Why an open finding is missing from a verdict. A scan can lose sight of a hang that has not ended. */
#pragma once

#include "model/snapshot.h"

/* Returns false if it is too soon to tell. */
bool absence_explain(const struct snapshot *snapshot, const gap_vec *gaps, const struct finding *finding,
                     nsec_t absent_for, enum resolution *ret);
