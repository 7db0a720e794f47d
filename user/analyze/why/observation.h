/* Decides which processes are worth observing (model/activity.h), since a person waits meanwhile. */
#pragma once

#include "analyze/why/trail.h"

/* Call it last. It asks only once no other fact is needed, so that all are observed together. */
void observation_ask(struct inquiry *inquiry);
