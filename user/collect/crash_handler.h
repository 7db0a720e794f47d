/* A watchdog's signal often runs a *crash handler*, which logs and then raises the signal again. Go's first
 * makes every other thread run one too. The core then shows those threads in raise() or asleep, and their
 * waits only further down the stack. */
#pragma once

#include "target/core/core.h"

/* Gives each such thread the wait that its handler interrupted. Returns whether there was any. */
bool crash_handlers_unwind(struct core *core);
