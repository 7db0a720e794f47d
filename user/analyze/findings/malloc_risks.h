/* `malloc-init-race` and `fork-unlock-unpaired`: the probes on libc saw ptmalloc's initialisation race with
 * another thread or with fork, but no lock has leaked. */
#pragma once

#include "analyze/findings/finding_class.h"

/* Call after findings_build(), since a race that did leak is reported as part of that leak. */
void malloc_risks_find(struct analysis *analysis);
