/* `malloc-init-race` and `fork-unlock-unpaired`: the probes on libc saw the race, and it has not leaked a
 * lock. */
#pragma once

#include "analyze/findings/finding_class.h"

/* After findings_build(), since a race that did leak is told as a part of that leak. */
void malloc_risks_find(struct analysis *analysis);
