/* Reads a verdict's *origin*: this host's name, its boot id and the current time. */
#pragma once

#include "model/verdict.h"

/* The strings last as long as the program. */
struct origin origin_read(void);
