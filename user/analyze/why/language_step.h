/* The steps (step.h) for what a language's runtime says of a thread. Each returns false, and leaves the trail
 * alone, if the thread's system call says more. */
#pragma once

#include "analyze/graph/language.h"
#include "analyze/why/step.h"

/* For a lock, and for the runtime's own idle threads. Both keep waking, which is no habit of theirs. */
bool language_lock_step(struct inquiry *inquiry, struct trail *trail);
/* For all other waits. */
bool language_step(struct inquiry *inquiry, struct trail *trail);

/* The parts of language_step() for waits that lead to no known thread. */
void language_condition_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait);
bool language_event_loop_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait);
struct spot language_condition_spot(struct inquiry *inquiry, const struct language_wait *wait);
/* The format of the hop to that spot. */
const char *language_condition_phrase(const struct language_wait *wait);
