/* What changes in a verdict when the process was read from a core file. */
#pragma once

#include "model/verdict.h"

/* The doubt of every finding that has no other. */
#define POST_MORTEM_DOUBT \
	"A core file shows one instant, and no timers or signal handlers, so this is not proven."

/* Marks the verdict, and withdraws the commands that would free the process: here, its pid may be another's.
 */
void post_mortem_adjust(struct verdict *verdict);
