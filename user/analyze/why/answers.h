/* Makes the answers of `why` from the trails of the threads in scope. */
#pragma once

#include "analyze/why/trail.h"

/* Call it once all findings are known. */
void answers_build(struct inquiry *inquiry);
