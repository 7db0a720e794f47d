/* A core's notes have only the first 79 bytes of the command line. The rest is at the top of the main
 * thread's stack. */
#pragma once

#include "target/core/core.h"

/* The arguments, joined by spaces, as far as they can be found. */
const char *core_read_arguments(struct core *core, struct arena *arena);
