/* Makes a finding of each stall (analyze/why/trail.h) that is --min-age old, with all who wait behind it. */
#pragma once

#include "analyze/why/trail.h"

void stalls_find(struct inquiry *inquiry);
/* The finding that the trail leads to, or NULL. */
const struct finding *stalls_finding(struct inquiry *inquiry, const struct trail *trail);
