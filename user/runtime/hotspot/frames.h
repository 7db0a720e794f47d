/* The frames of a Java thread that has left Java code, to block or to run native code. HotSpot then keeps its
 * last Java frame in an *anchor*. */
#pragma once

#include "runtime/hotspot/objects.h"

/* Empty while the thread runs Java code. */
struct stack java_unwind(struct java *java, uint64_t anchor);
