/* The words for what a thread repeats, and how often. */
#pragma once

#include "model/activity.h"

/* "every second" or "310,000 times a second", for `count` events of which the first and the last were `span`
 * apart. */
const char *habit_rate(struct arena *arena, const struct activity *activity, int64_t count, nsec_t span);
/* "reads the connection to 127.0.0.1:80 every second, and each time gets end of file" */
const char *habit_call_phrase(struct arena *arena, const struct repeated_call *call, const char *rate);
/* " in spin_wait", or "" if the stack does not tell. */
const char *habit_place(struct arena *arena, const struct stack *stack);
/* "12 MB a second" */
const char *habit_throughput(struct arena *arena, int64_t bytes, nsec_t length);
