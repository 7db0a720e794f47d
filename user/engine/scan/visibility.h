/* How much of the host we can see. */
#pragma once

#include "engine/scan/scanner.h"

bool visibility_is_privileged(void);
/* Says why not. */
int visibility_require_privileges(void);
/* After a look: sets what the snapshot sees, and adds a gap for what it does not. */
void visibility_assess(struct scanner *scanner);
/* The same for what --unit asks, once the processes' units have been read. */
void visibility_assess_units(struct scanner *scanner);
