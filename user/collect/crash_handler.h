/* A watchdog's signal often runs a *crash handler*, which logs and then raises the signal again. The core
 * then shows that thread in raise(), and its wait only further down the stack. */
#pragma once

#include "target/core/core.h"

/* Gives the thread that raised the core's signal the wait that its handler interrupted, if there is one.
 * Returns the thread's id if so, and else 0. */
int crash_handler_unwind(struct core *core);
