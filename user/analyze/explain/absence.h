/* Decides why an open finding is missing from the latest verdict. That needs care, since a scan can miss a
 * hang that has not ended. */
#pragma once

#include "model/snapshot.h"

/* Sets *ret to how the finding ended. Returns false if the finding should stay open for now. */
bool absence_explain(const struct snapshot *snapshot, const gap_vec *gaps, const struct finding *finding,
                     nsec_t absent_for, enum resolution *ret);
