/* Works out how much of the host we can see, and records the rest as gaps in coverage. */
#pragma once

#include "engine/scan/scanner.h"

bool visibility_is_privileged(void);
/* Fails, and logs why, without the privileges. */
int visibility_require_privileges(void);
/* After a look: records in the snapshot what is visible, and adds a gap for each thing that is not. */
void visibility_assess(struct scanner *scanner);
/* Adds the gaps that affect --unit. Call it once the processes' units have been read. */
void visibility_assess_units(struct scanner *scanner);
